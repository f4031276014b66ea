//! The 32-bit ARM architecture, in ARM and Thumb state.

mod features;
pub mod tag;

pub use features::{Architecture, Features, Fpu, Lack, Profile, Thumb};
