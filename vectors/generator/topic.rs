//! One file of cases.

use serde::Serialize;
use serde_json::Value;

use crate::parts::Profile;
use crate::script::{Role, Script};

/// The kind of bug that a case catches. `schema.json` explains each.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    WrongBytes,
    FalseRefusal,
    ParserDifferential,
    WeakCryptography,
    LaxSchema,
    Forgery,
    Boundary,
    CheckOrder,
    PathBuilding,
    NamespaceEscape,
    RevocationBypass,
    IdentitySubstitution,
    Downgrade,
    Tampering,
    Reflection,
    Replay,
    ResponseSwap,
    SilentLoss,
    StatePoisoning,
    PrivilegeEscalation,
    OriginSpoofing,
    IsolationBypass,
    RefusalLoop,
}

/// A case's name within its topic, the number of its requirement, its class and its comment.
pub type About<'a> = (&'a str, u16, Class, &'a str);

pub struct Topic {
    name: &'static str,
    cases: Vec<String>,
}

impl Topic {
    pub fn new(name: &'static str) -> Self {
        Self { name, cases: Vec::new() }
    }

    pub fn add(&mut self, (name, requirement, class, comment): About<'_>, kind: &str, input: Value, expected: Value) {
        let (topic, class, comment) = (self.name, serde_json::json!(class), Value::from(comment));
        let (input, expected) = (one_step_a_line(input), one_step_a_line(expected));
        self.cases.push(format!(
            "{{\"id\": \"{topic}.{name}\", \"requirement\": \"AT-{requirement}\", \"class\": {class}, \"kind\": \"{kind}\",\n \
             \"comment\": {comment},\n \"input\": {input},\n \"expected\": {expected}}}"
        ));
    }

    /// One case for each of `ends`, whose steps `play` writes.
    pub fn script(&mut self, ends: &[(Profile, Role)], about: About<'_>, play: impl Fn(&mut Script)) {
        for &(profile, role) in ends {
            let mut script = Script::new(profile, role);
            play(&mut script);
            let (input, expected) = script.finish();
            let name = format!("{}.{}.{}", profile.name(), role.name(), about.0);
            self.add((&name, about.1, about.2, about.3), role.name(), input, expected);
        }
    }

    /// As [`Self::script`], starting on an open channel.
    pub fn on_channel(&mut self, ends: &[(Profile, Role)], about: About<'_>, play: impl Fn(&mut Script)) {
        self.script(ends, about, |script| {
            script.open();
            play(script);
        });
    }

    pub fn file_name(&self) -> String {
        format!("{}.json", self.name)
    }

    pub fn to_text(&self) -> String {
        format!("{{\"format\": 1, \"cases\": [\n{}\n]}}\n", self.cases.join(",\n"))
    }
}

fn one_step_a_line(mut value: Value) -> String {
    let Some(Value::Array(steps)) = value.as_object_mut().and_then(|members| members.remove("steps")) else {
        return value.to_string();
    };
    let steps: Vec<_> = steps.iter().map(Value::to_string).collect();
    let members = value.as_object().into_iter().flatten();
    let others: String = members.map(|(name, member)| format!("\"{name}\":{member},")).collect();
    format!("{{{others}\"steps\":[\n  {}]}}", steps.join(",\n  "))
}
