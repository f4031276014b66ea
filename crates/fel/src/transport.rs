//! The pair of bulk endpoints that FEL runs over.

/// Either method may move fewer bytes than asked; it returns how many it moved.
pub trait Transport {
    fn send(&mut self, bytes: &[u8]) -> Result<usize, TransferError>;
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, TransferError>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TransferError {
    #[error("the board does not answer")]
    Timeout,
    #[error("the board stalled the transfer")]
    Stall,
    #[error("the board was unplugged or reset")]
    Disconnected,
    #[error("{0}")]
    Other(String),
}
