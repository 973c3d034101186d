//! What a person can set about the texts that a decoder writes.

use crate::sampler::{Hundredths, Sampler};

/// A story is liveliest a little below 1, and without chance it soon repeats itself.
const FOR_STORIES: Hundredths = Hundredths(80);

/// The temperature and the seed, once a command has set them.
#[derive(Default)]
pub struct Steering {
    temperature: Option<Hundredths>,
    seed: Option<u32>,
    /// How many texts of its own the board has begun since the last command.
    begun: u32,
}

impl Steering {
    /// Takes `/temp T` or `/seed N`. Any other line changes nothing, and gives `None`.
    pub fn obey(&mut self, line: &[u8]) -> Option<()> {
        let (name, value) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
        let value = value.trim_ascii();
        match name {
            b"/temp" | b"/temperature" => self.temperature = Some(Hundredths::parse(value)?),
            b"/seed" => self.seed = Some(str::from_utf8(value).ok()?.parse().ok()?),
            _ => return None,
        }
        self.begun = 0;
        Some(())
    }

    /// The draws for a new text. A prompt always starts from the seed, so that it can be repeated, and
    /// the board's own texts count on from it. Without one, the `clock` decides.
    pub fn sampler(&mut self, is_story: bool, is_prompted: bool, clock: u64) -> Sampler {
        let usual = match (is_story, is_prompted) {
            (true, _) => FOR_STORIES,
            (false, true) => Hundredths(0),
            (false, false) => Hundredths(100),
        };
        let count = if is_prompted { 0 } else { self.begun };
        self.begun = self.begun.wrapping_add((!is_prompted).into());
        // A short seed is one that a person can type again.
        let seed = self.seed.unwrap_or(clock as u32 % 99_991).wrapping_add(count);
        Sampler::new(self.temperature.unwrap_or(usual), seed)
    }
}
