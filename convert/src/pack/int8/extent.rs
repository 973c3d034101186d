//! How far the values at one point of the pass reached while it was calibrated.

/// The range and the mean of each channel of some vectors.
#[derive(Clone, Debug)]
pub(super) struct Extent {
    pub channels: Vec<Channel>,
    /// How many vectors were seen.
    count: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Channel {
    pub least: f64,
    pub most: f64,
    sum: f64,
}

impl Extent {
    pub fn new(width: usize) -> Self {
        let empty = Channel { least: f64::INFINITY, most: f64::NEG_INFINITY, sum: 0.0 };
        Self { channels: vec![empty; width], count: 0 }
    }

    pub fn include(&mut self, vectors: &[f32]) {
        for vector in vectors.chunks_exact(self.channels.len()) {
            for (channel, &value) in self.channels.iter_mut().zip(vector) {
                let (Channel { least, most, sum }, value) = (*channel, f64::from(value));
                *channel =
                    Channel { least: least.min(value), most: most.max(value), sum: sum + value };
            }
            self.count += 1;
        }
    }

    /// The largest size of any value.
    pub fn peak(&self) -> f64 {
        self.channels.iter().map(Channel::peak).fold(0.0, f64::max)
    }

    pub fn means(&self) -> impl Iterator<Item = f64> {
        self.channels.iter().map(|channel| channel.sum / self.count as f64)
    }

    pub fn is_finite(&self) -> bool {
        self.means().all(f64::is_finite)
    }
}

impl Channel {
    pub fn peak(&self) -> f64 {
        self.most.max(-self.least)
    }

    pub fn middle(&self) -> f64 {
        self.most.midpoint(self.least)
    }

    /// How far its values lie from their middle.
    pub fn reach(&self) -> f64 {
        (self.most - self.least) / 2.0
    }
}
