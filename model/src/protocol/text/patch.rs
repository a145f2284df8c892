//! How a design changes the rules of the protocol that it extends.

use super::source::Mistake;
use super::syntax::{Action, Name, Patch, Rule, Statement, statements};
use crate::suggest::unknown;

type Role = (Name, Vec<Rule>);

/// How deep blocks may nest once patches have been put inside patches.
const MAX_DEPTH: usize = 64;

pub(super) fn add_rules(roles: &mut Vec<Role>, role: Name, new: Vec<Rule>) -> Result<(), Mistake> {
    let position = roles.iter().position(|(name, _)| name.text == role.text).unwrap_or_else(|| {
        roles.push((role.clone(), Vec::new()));
        roles.len() - 1
    });
    let rules = &mut roles[position].1;
    for rule in new {
        let Name { text, span } = &rule.name;
        match (rules.iter().position(|old| old.name.text == *text), rule.replaces) {
            (Some(old), true) => rules[old] = rule,
            (None, false) => rules.push(rule),
            (Some(_), false) => {
                let problem =
                    format!("{} already has `{text}`: rename this one, or write `replace` before it", role.text);
                return Err(span.mistake(problem));
            }
            (None, true) => {
                let known = rules.iter().map(|rule| rule.name.text.as_str());
                return Err(span.mistake(format!("{} has no rule {}", role.text, unknown(text, known))));
            }
        }
    }
    Ok(())
}

pub(super) fn drop_rule(roles: &mut [Role], name: &Name) -> Result<(), Mistake> {
    let mut known = Vec::new();
    for (role, rules) in roles {
        let names: Vec<_> = rules.iter().map(|rule| format!("{}.{}", role.text, rule.name.text)).collect();
        if let Some(position) = names.iter().position(|known| *known == name.text) {
            rules.remove(position);
            return Ok(());
        }
        known.extend(names);
    }
    Err(name.span.mistake(format!("there is no rule {}", unknown(&name.text, known.iter().map(String::as_str)))))
}

/// Changes the statement that has `label`. The label stays, for a later design to use.
pub(super) fn apply(roles: &mut [Role], how: Patch, label: &Name, mut block: Vec<Statement>) -> Result<(), Mistake> {
    let mut bodies = roles.iter_mut().flat_map(|(_, rules)| rules).map(|rule| &mut rule.body);
    let Some((around, at, depth)) = bodies.find_map(|body| find(body, &label.text, 0)) else {
        let known = labels(roles).map(|label| label.text.as_str());
        return Err(label.span.mistake(format!("no statement has the label {}", unknown(&label.text, known))));
    };
    if depth > MAX_DEPTH {
        return Err(label.span.mistake(format!("patches nest more than {MAX_DEPTH} deep")));
    }
    match how {
        Patch::Before => drop(around.splice(at..at, block)),
        Patch::After => drop(around.splice(at + 1..at + 1, block)),
        Patch::Replace => {
            block.iter_mut().for_each(|new| drop(new.label.take_if(|new| new.text == label.text)));
            around[at].action = Action::Block(block);
        }
    }
    Ok(())
}

/// The block that has the statement, its position there, and the block's depth.
fn find<'a>(
    block: &'a mut Vec<Statement>,
    label: &str,
    depth: usize,
) -> Option<(&'a mut Vec<Statement>, usize, usize)> {
    match block.iter().position(|statement| statement.label.as_ref().is_some_and(|own| own.text == label)) {
        Some(at) => Some((block, at, depth)),
        None => block.iter_mut().flat_map(Statement::blocks_mut).find_map(|inner| find(inner, label, depth + 1)),
    }
}

fn labels(roles: &[Role]) -> impl Iterator<Item = &Name> {
    let all = roles.iter().flat_map(|(_, rules)| rules).flat_map(|rule| statements(&rule.body));
    all.filter_map(|statement| statement.label.as_ref())
}

pub(super) fn check_labels(roles: &[Role]) -> Result<(), Mistake> {
    let mut seen = std::collections::BTreeSet::new();
    match labels(roles).find(|label| !seen.insert(&label.text)) {
        Some(label) => Err(label.span.mistake(format!("two statements have the label @{}: rename one", label.text))),
        None => Ok(()),
    }
}
