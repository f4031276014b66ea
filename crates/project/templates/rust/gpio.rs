//! General-purpose pins, with embedded-hal's traits. Each set-up call sets everything that the pin depends on.

use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, OutputPin, StatefulOutputPin};

use crate::register::Register;

/// Towards which level a resistor pulls an undriven pin.
#[derive(Clone, Copy)]
#[allow(dead_code)]
pub enum Pull {
    None,
    Up,
    Down,
}

pub struct Pin {
    port: usize,
    number: usize,
}

pub struct Output(Pin);

{{pin}}

impl ErrorType for Output {
    type Error = Infallible;
}

impl OutputPin for Output {
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.0.write(false);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        self.0.write(true);
        Ok(())
    }
}

impl StatefulOutputPin for Output {
    fn is_set_high(&mut self) -> Result<bool, Infallible> {
        Ok(self.0.is_set_high())
    }

    fn is_set_low(&mut self) -> Result<bool, Infallible> {
        Ok(!self.0.is_set_high())
    }
}
