//! T5's relative bias.

/// T5's classes of distance: one for each short distance, then ever wider ones.
#[derive(Clone, Copy)]
pub(crate) struct Buckets {
    pub count: usize,
    pub max_distance: usize,
    /// Whether later keys have half of the classes to themselves.
    pub both_ways: bool,
}

impl Buckets {
    pub fn of(self, query: usize, key: usize) -> usize {
        let count = if self.both_ways { self.count / 2 } else { self.count };
        let (start, distance) = match query.checked_sub(key) {
            Some(distance) => (0, distance),
            None if self.both_ways => (count, key - query),
            None => (0, 0),
        };
        let exact = count / 2;
        if distance < exact {
            return start + distance;
        }
        // In `f32` and in this order, since a distance on a boundary must round as it did in training.
        let log = |distance: usize| libm::logf(distance as f32 / exact as f32);
        let wide = log(distance) / log(self.max_distance) * (count - exact) as f32;
        start + exact.saturating_add(wide as usize).min(count - 1)
    }
}
