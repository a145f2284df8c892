//! What the client is in the middle of, so that a fault can be narrowed to one circumstance.

use std::cell::RefCell;
use std::str::FromStr;

use super::Fault;

/// Each key of a condition, and its values. Any method or page may be named.
const KEYS: [(&str, &[&str]); 7] = [
    ("method", &[]),
    ("page", &[]),
    ("verb", &["POST", "GET", "DELETE"]),
    ("stream", &["post", "get"]),
    ("outcome", &["result", "error", "is-error"]),
    ("id", &["number", "string"]),
    ("stage", &["opening", "ready", "renewed"]),
];

type Circumstance = (&'static str, String);

tokio::task_local! {
    /// The stage, and then all that is under way in this task, from the outside in.
    static NOW: RefCell<Vec<Circumstance>>;
}

/// A fault that is switched on: `NAME`, or `NAME@KEY=VALUE` for only while that holds.
#[derive(Clone, Debug)]
pub struct Switch {
    pub(super) fault: Fault,
    condition: Option<Circumstance>,
}

impl Switch {
    pub(super) fn is_on(&self) -> bool {
        self.condition.as_ref().is_none_or(|(key, value)| holds(key, value))
    }
}

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, condition) = text.split_once('@').map_or((text, None), |(name, it)| (name, Some(it)));
        let fault = Fault::named(name).ok_or_else(|| format!("there is no fault {name}: see --list-faults"))?;
        let Some(condition) = condition else { return Ok(Self { fault, condition: None }) };
        let (key, value) = condition.split_once('=').unwrap_or((condition, ""));
        match KEYS.into_iter().find(|(known, _)| *known == key) {
            None => {
                Err(format!("{text}: a condition is KEY=VALUE, with one of {}", KEYS.map(|(key, _)| key).join(", ")))
            }
            Some((_, [])) if value.is_empty() => Err(format!("{text}: {key} needs a value")),
            Some((_, values @ [_, ..])) if !values.contains(&value) => {
                Err(format!("{text}: {key} is one of {}", values.join(", ")))
            }
            Some((key, _)) => Ok(Self { fault, condition: Some((key, value.into())) }),
        }
    }
}

pub(super) fn holds(key: &str, value: &str) -> bool {
    NOW.try_with(|now| now.borrow().iter().any(|it| it.0 == key && it.1 == value)).unwrap_or(false)
}

/// A circumstance lasts until this is dropped.
#[must_use]
pub(super) struct During(usize);

pub(super) fn during(key: &'static str, value: impl ToString) -> During {
    let push = |now: &RefCell<Vec<Circumstance>>| {
        now.borrow_mut().push((key, value.to_string()));
        now.borrow().len() - 1
    };
    During(NOW.try_with(push).unwrap_or_default())
}

impl Drop for During {
    fn drop(&mut self) {
        let _ = NOW.try_with(|now| now.borrow_mut().truncate(self.0));
    }
}

pub(super) fn enter_stage(stage: &str) {
    let _ = NOW.try_with(|now| now.borrow_mut().first_mut().map(|first| first.1 = stage.into()));
}

/// Lets `work` begin in the first `kept` of this task's circumstances, of which the first is the stage.
pub(super) fn apart<F: Future>(kept: usize, work: F) -> impl Future<Output = F::Output> {
    let now = NOW.try_with(|now| now.borrow().iter().take(kept).cloned().collect());
    NOW.scope(RefCell::new(now.unwrap_or_else(|_| vec![("stage", "opening".into())])), work)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_narrowed_fault_is_on_only_while_its_condition_holds() {
        let switch: Switch = "hasty@method=tools/list".parse().unwrap();
        let check = async {
            assert!(!switch.is_on());
            let listing = during("method", "tools/list");
            let _serving = during("method", "ping");
            assert!(switch.is_on() && apart(usize::MAX, async { switch.is_on() }).await);
            assert!(!apart(1, async { switch.is_on() }).await);
            drop(listing);
            assert!(!switch.is_on());
        };
        apart(1, check).await;
    }

    #[test]
    fn a_condition_that_can_never_hold_is_refused() {
        for text in ["hasty@", "hasty@colour=red", "hasty@verb=PUT", "hasty@method", "unheard-of@verb=GET"] {
            assert!(text.parse::<Switch>().is_err(), "{text}");
        }
    }
}
