//! What each board implements.

/// What differs between boards.
pub trait Hardware {
    /// What to call the board.
    fn name(&self) -> &'static str;

    /// Sends every byte, or drops those that nobody takes. It never waits for ever.
    fn send(&mut self, bytes: &[u8]);

    /// Is called while the inbox has room. It turns the receive interrupt on or, if the port holds
    /// bytes back until they are read, moves them to the inbox itself.
    fn listen(&mut self);

    /// Lights the LED, or puts it out.
    fn set_led(&mut self, on: bool);

    /// Microseconds since the start.
    fn micros(&self) -> u64;

    /// Waits for a received byte, or for a few milliseconds at most.
    fn idle(&mut self);
}
