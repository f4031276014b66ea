//! Codes for linking (L).

codes! {}
