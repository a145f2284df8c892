//! Designs: what a protocol does, as data.

mod file;
pub(crate) mod settings;
mod value;

use std::collections::BTreeMap;

use file::File;

pub use file::DesignError;
pub(crate) use settings::*;

/// The names of the built-in designs. A later release may add some.
pub const BUILT_IN: &[&str] = &["mcp", "attestmcp", "attestmcp-hardened"];

const SOURCES: [&str; BUILT_IN.len()] = [
    include_str!("../../designs/mcp.toml"),
    include_str!("../../designs/attestmcp.toml"),
    include_str!("../../designs/attestmcp-hardened.toml"),
];

/// A name that is not that of a built-in design.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no built-in design {0}")]
pub struct UnknownDesign(String);

/// A protocol, an attacker and bounds, under a name.
///
/// ```
/// use mcpassay_model::Design;
///
/// let mine = Design::from_toml("mine", "extends = 'attestmcp'\n[replay]\nwindow = 3")?;
/// assert_eq!(mine.values()["replay.window"], "3");
/// assert!(mine.changed("client.mode = 'strcit'").unwrap_err().problem.contains("did you mean `strict`?"));
/// # Ok::<(), mcpassay_model::DesignError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Design {
    /// What reports call it.
    pub name: String,
    /// What it says.
    #[doc(hidden)]
    pub settings: Settings,
    extends: &'static str,
}

/// A design with one of another's mechanisms taken away.
#[derive(Clone, Debug)]
pub(crate) struct Ablation {
    /// What was taken away, such as `mac.covers without "id"`.
    pub removed: String,
    /// What is left.
    pub design: Design,
}

impl Design {
    /// The built-in design called `name`.
    pub fn built_in(name: &str) -> Result<Self, UnknownDesign> {
        let position = BUILT_IN.iter().position(|&known| known == name);
        let index = position.ok_or_else(|| UnknownDesign(crate::suggest::unknown(name, BUILT_IN.iter().copied())))?;
        let blank = Self { name: name.into(), settings: Settings::default(), extends: BUILT_IN[index] };
        let design = blank.changed(SOURCES[index]).expect("the built-in designs are valid");
        Ok(Self { extends: BUILT_IN[index], ..design })
    }

    /// Reads a design file, which must extend a built-in design.
    pub fn from_toml(name: &str, text: &str) -> Result<Self, DesignError> {
        let file = File::parse(text)?;
        let Some(mut design) = file.base()? else {
            // A misspelt or misplaced `extends` deserves its own line and suggestion.
            file.apply(&mut Settings::default())?;
            let problem = format!("a design must begin with `extends = \"NAME\"`: one of {}", BUILT_IN.join(", "));
            return Err(DesignError { line: 1, problem });
        };
        file.apply(&mut design.settings)?;
        Ok(design.named(name))
    }

    /// This design with the settings in `toml` laid over it, such as `client.mode = "strict"`.
    pub fn changed(&self, toml: &str) -> Result<Self, DesignError> {
        let file = File::parse(toml)?;
        let mut design = file.base()?.unwrap_or_else(|| self.clone());
        file.apply(&mut design.settings)?;
        Ok(design.named(&self.name))
    }

    /// This design under another name.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// A file that gives every setting, with comments.
    pub fn to_toml(&self) -> String {
        file::commented(self)
    }

    /// Every setting as TOML, by its dotted key.
    pub fn values(&self) -> BTreeMap<String, String> {
        let mut values = BTreeMap::new();
        for section in { self.settings }.sections() {
            for entry in section.entries {
                values.insert(format!("{}.{}", section.key, entry.key), entry.value.toml());
            }
        }
        values
    }

    /// Says so if the bounds are too tight for a kind of attack to fit in them.
    pub fn caution(&self) -> Option<String> {
        let Settings { bounds, replay, .. } = self.settings;
        let cautions = [
            (
                *bounds.messages <= *replay.window,
                "no window can be flooded, as bounds.messages is not above replay.window",
            ),
            (
                replay.policy == ReplayPolicy::Nonces && *bounds.ticks <= *replay.validity,
                "no nonce grows old, as bounds.ticks is not above replay.validity",
            ),
            (*bounds.messages < 3, "no list can be overtaken, as bounds.messages is below 3"),
            (*bounds.servers < 3, "consent for one source cannot be used for another, as bounds.servers is below 3"),
            (*bounds.restarts == 0, "no message is repeated after a restart, as bounds.restarts is 0"),
            (
                *bounds.ticks < *bounds.certificate_lifetime + *bounds.revocation_grace,
                "no certificate outlives its grace period, as bounds.ticks is below certificate-lifetime + revocation-grace",
            ),
        ];
        let cautions: Vec<_> =
            cautions.into_iter().filter_map(|(applies, caution)| applies.then_some(caution)).collect();
        (!cautions.is_empty()).then(|| cautions.join("; "))
    }

    /// The bounds and the attacker's powers that are below those of the built-in designs, each as TOML.
    pub(crate) fn lowered(&self) -> Vec<String> {
        // The lifetimes and the grace period say what is checked, and not how far.
        const EXTENTS: [&str; 7] = ["servers", "messages", "calls", "connections", "restarts", "ticks", "skew"];
        let usual = Self::built_in(BUILT_IN[0]).expect("it is built in").values();
        let is_lowered = |(key, value): &(String, String)| match key.split_once('.').unwrap_or_default() {
            ("attacker", _) => value == "false" && usual[key] == "true",
            ("bounds", name) => EXTENTS.contains(&name) && value.parse::<u8>().ok() < usual[key].parse().ok(),
            _ => false,
        };
        self.values().into_iter().filter(is_lowered).map(|(key, value)| format!("{key} = {value}")).collect()
    }

    /// Every design that is this one less one mechanism.
    pub(crate) fn ablations(&self) -> Vec<Ablation> {
        let mut ablations = Vec::new();
        for section in { self.settings }.sections() {
            for entry in section.entries {
                let key = format!("{}.{}", section.key, entry.key);
                for (value, change) in entry.value.weaker().into_iter().filter(|_| self.is_mechanism(&key)) {
                    let removed = format!("{key} {change}");
                    let design = self.changed(&format!("{key} = {value}")).expect("a weaker value is valid");
                    ablations.push(Ablation { design: design.named(&format!("{}, {removed}", self.name)), removed });
                }
            }
        }
        ablations
    }

    /// Whether the setting is a part of the protocol that the other settings bring into play.
    fn is_mechanism(&self, key: &str) -> bool {
        let Settings { certificate, mac, replay, isolation, pins, .. } = self.settings;
        match key.split_once('.').unwrap_or_default() {
            ("attacker" | "bounds", _) | ("client", "era") => false,
            ("certificate" | "revocation", _) | ("client", "mode" | "signed-fallback") => certificate.enabled,
            ("pins", _) => certificate.enabled && !pins.holds.is_empty(),
            ("mac", _) => mac.enabled,
            ("replay", "when-full" | "verify-first") => replay.policy == ReplayPolicy::Nonces,
            ("replay", "floor") | ("tools", "stale-on-gap") => replay.policy == ReplayPolicy::Sequence,
            ("replay", _) => replay.policy != ReplayPolicy::None,
            ("isolation", _) => isolation.level != IsolationLevel::None,
            _ => true,
        }
    }
}
