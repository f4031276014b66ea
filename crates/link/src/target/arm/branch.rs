//! The branches that may get a veneer, and which one each needs.

use barelink_image::elf::abi;

use super::attributes::Core;
use super::stubs::Stub;
use super::{Arm, types};
use crate::input::{Flags, InputSection};
use crate::symbols::{Definition, Site};
use crate::target::fits_signed;
use crate::view::View;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Branch {
    ArmCall,
    ArmJump,
    ThumbCall,
    ThumbJump,
    ThumbConditional,
}

impl Branch {
    /// The kind of a branch that may get a veneer.
    #[inline]
    pub fn of(kind: u32, instruction: u32) -> Option<Self> {
        Some(match kind {
            types::CALL | types::XPC25 => Self::ArmCall,
            types::PC24 | types::PLT32 if instruction >> 28 == 0xf => Self::ArmCall,
            types::JUMP24 | types::PC24 | types::PLT32 => Self::ArmJump,
            types::THM_CALL | types::THM_XPC22 => Self::ThumbCall,
            types::THM_JUMP24 => Self::ThumbJump,
            types::THM_JUMP19 => Self::ThumbConditional,
            _ => return None,
        })
    }

    pub fn is_thumb(self) -> bool {
        !matches!(self, Self::ArmCall | Self::ArmJump)
    }

    /// The bits of its displacement.
    pub fn width(self, core: &Core) -> u32 {
        match self {
            Self::ArmCall | Self::ArmJump => 26,
            Self::ThumbConditional => 21,
            _ if core.has_long_thumb_branch => 25,
            _ => 23,
        }
    }

    /// How far ahead of the instruction `pc` reads.
    pub fn pipeline(self) -> u64 {
        if self.is_thumb() { 4 } else { 8 }
    }
}

pub enum Route {
    /// With whether the target is Thumb code, if its symbol tells.
    Direct(Option<bool>),
    Veneer(Stub),
}

impl Arm {
    #[inline]
    pub(super) fn route(
        &self,
        view: &View,
        section: &InputSection,
        branch: Branch,
        place: u32,
        destination: u32,
        symbol: &Definition,
    ) -> Route {
        let core = &self.core;
        let to_thumb = match symbol.kind {
            _ if core.is_thumb_only && branch.is_thumb() => Some(true),
            abi::STT_FUNC => Some(symbol.thumb),
            // GNU ld takes an address from the script for ARM code.
            abi::STT_NOTYPE if matches!(symbol.site, Site::Slot(_)) => Some(false),
            _ => None,
        };
        let distance = i64::from(destination) - i64::from(place) - branch.pipeline() as i64;
        let can_exchange = core.has_blx && matches!(branch, Branch::ArmCall | Branch::ThumbCall);
        let reaches =
            fits_signed(distance, branch.width(core)) && (can_exchange || to_thumb != Some(!branch.is_thumb()));
        if reaches || symbol.kind == abi::STT_SECTION || symbol.site == Site::Undefined {
            return Route::Direct(to_thumb);
        }
        let is_relative = view.options.arm.pic_veneers || view.options.is_position_independent();
        let pick = |absolute, relative| Route::Veneer(if is_relative { relative } else { absolute });
        let starts_in_arm = !branch.is_thumb() || can_exchange;
        match to_thumb.unwrap_or(false) {
            true if core.is_thumb_only && branch.is_thumb() => match () {
                () if section.flags.has(Flags::PURE_CODE) && core.has_thumb_movw => Route::Veneer(Stub::PureCode),
                () => pick(if core.has_thumb2 { Stub::Thumb2 } else { Stub::Thumb1 }, Stub::RelativeThumb1),
            },
            true if starts_in_arm => {
                pick(if core.has_blx { Stub::Load } else { Stub::ArmToThumb }, Stub::RelativeToThumb)
            }
            true => pick(Stub::ThumbToThumb, Stub::RelativeThumbToThumb),
            false if starts_in_arm => pick(Stub::Load, Stub::RelativeToArm),
            false => pick(
                if fits_signed(distance, 23) { Stub::ThumbToNearArm } else { Stub::ThumbToArm },
                Stub::RelativeThumbToArm,
            ),
        }
    }
}
