//! Codes for boot checks and stack depth (B).

codes! {}
