//! Build attributes: whatever parses can be written and read again.

#![no_main]

use barelink_isa::attributes::{Attributes, Vendor};

libfuzzer_sys::fuzz_target!(|section: &[u8]| {
    for vendor in [Vendor::Arm, Vendor::RiscV] {
        if let Ok(attributes) = Attributes::parse(vendor, section, false)
            && !attributes.is_empty()
        {
            let encoded = attributes.encode(vendor, true);
            assert!(encoded.is_empty() || Attributes::parse(vendor, &encoded, true).is_ok());
        }
    }
});
