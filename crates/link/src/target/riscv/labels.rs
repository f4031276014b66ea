//! Remembers the addresses of each file's local symbols, for its debug data.
//!
//! Since code may shrink, that data names a label for every line and range, several times and from several sections.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::ids::{FileId, IdVec};
use crate::input::Object;
use crate::target::patch::Mark;
use crate::view::View;

/// The values of a slot other than an address. One that does not fit counts as unusual.
const UNASKED: u32 = u32::MAX;
const UNUSUAL: u32 = u32::MAX - 1;
const GONE: u32 = u32::MAX - 2;

/// They hold for one layout.
#[derive(Default)]
pub struct Labels(OnceLock<IdVec<FileId, OnceLock<Box<[AtomicU32]>>>>);

pub struct FileLabels<'l> {
    view: &'l View<'l>,
    file: &'l Object,
    slots: &'l [AtomicU32],
}

impl Labels {
    pub fn of<'l>(&'l self, view: &'l View<'l>, id: FileId) -> FileLabels<'l> {
        let files = &view.loaded.inputs.files;
        let all = self.0.get_or_init(|| files.iter().map(|_| OnceLock::new()).collect());
        let slots = all[id].get_or_init(|| (0..files[id].first_global).map(|_| AtomicU32::new(UNASKED)).collect());
        FileLabels { view, file: &files[id], slots }
    }
}

impl FileLabels<'_> {
    #[inline(always)]
    pub fn mark(&self, index: u32) -> Option<Mark> {
        let slot = self.slots.get(index as usize)?;
        let mut value = slot.load(Relaxed);
        if value == UNASKED {
            value = self.look_up(index);
            slot.store(value, Relaxed);
        }
        match value {
            UNUSUAL => None,
            GONE => Some(Mark::Gone),
            address => Some(Mark::At(address.into())),
        }
    }

    #[inline(never)]
    fn look_up(&self, index: u32) -> u32 {
        match self.view.referent(self.file, index).and_then(|symbol| Mark::of(self.view, &symbol)) {
            Some(Mark::At(address)) if address < GONE.into() => address as u32,
            Some(Mark::Gone) => GONE,
            _ => UNUSUAL,
        }
    }
}
