//! Codes for projects, loaders and boards (P).

codes! {}
