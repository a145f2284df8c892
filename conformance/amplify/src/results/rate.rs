//! A share of trials, with its 95% confidence interval.

use std::fmt;

const Z: f64 = 1.959_964;
pub const NONE: &str = "n/a";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub hits: usize,
    pub trials: usize,
}

impl FromIterator<bool> for Rate {
    fn from_iter<I: IntoIterator<Item = bool>>(outcomes: I) -> Self {
        let add = |rate: Self, hit| Self { hits: rate.hits + usize::from(hit), trials: rate.trials + 1 };
        outcomes.into_iter().fold(Self::default(), add)
    }
}

impl Rate {
    /// The share and the ends of Wilson's score interval, in percent.
    fn estimate(self) -> Option<[f64; 3]> {
        let (count, share) = (self.trials as f64, self.hits as f64 / self.trials as f64);
        let (centre, scale) = (share + Z * Z / (2.0 * count), 1.0 + Z * Z / count);
        let reach = Z * (share * (1.0 - share) / count + Z * Z / (4.0 * count * count)).sqrt();
        let low = if self.hits == 0 { 0.0 } else { (centre - reach) / scale };
        (self.trials > 0).then(|| [share, low, ((centre + reach) / scale).min(1.0)].map(|part| part * 100.0))
    }

    /// How many points this is above `base`, with Newcombe's interval.
    pub fn above(self, base: Self) -> String {
        let Some(([ours, low, high], [theirs, base_low, base_high])) = self.estimate().zip(base.estimate()) else {
            return NONE.into();
        };
        let difference = ours - theirs;
        let (down, up) = ((ours - low).hypot(base_high - theirs), (high - ours).hypot(theirs - base_low));
        format!("{difference:+.1} ({:+.1} to {:+.1})", difference - down, difference + up)
    }

    /// By what share this is below `base`.
    pub fn reduction_from(self, base: Self) -> String {
        match self.estimate().zip(base.estimate()) {
            Some(([ours, ..], [theirs, ..])) if base.hits > 0 => format!("{:.1}%", (1.0 - ours / theirs) * 100.0),
            _ => NONE.into(),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.estimate() {
            Some([share, low, high]) => write!(f, "{share:.1}% ({low:.1}-{high:.1})"),
            None => f.write_str(NONE),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons_and_newcombes() {
        let rate = |hits, trials| Rate { hits, trials };
        assert_eq!(rate(81, 263).to_string(), "30.8% (25.5-36.6)");
        assert_eq!(rate(0, 20).to_string(), "0.0% (0.0-16.1)");
        assert_eq!(rate(20, 20).to_string(), "100.0% (83.9-100.0)");
        assert_eq!(rate(56, 70).above(rate(48, 80)), "+20.0 (+5.2 to +33.4)");
        assert_eq!(rate(1, 4).reduction_from(rate(2, 2)), "75.0%");
        let undefined = [rate(0, 0).to_string(), rate(1, 1).above(rate(0, 0)), rate(0, 1).reduction_from(rate(0, 1))];
        assert_eq!(undefined, [NONE; 3]);
    }
}
