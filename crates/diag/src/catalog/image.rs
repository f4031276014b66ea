//! Codes for images and inspection (I).

codes! {}
