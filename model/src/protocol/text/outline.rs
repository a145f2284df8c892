//! A protocol with every design laid over it, before any name is looked up.

use std::collections::BTreeMap;

use super::grammar::parse;
use super::patch;
use super::source::{Mistake, Source, Span};
use super::syntax::*;
use crate::suggest::unknown;

/// How many designs may extend each other in a row.
const MAX_DESIGNS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    pub span: Span,
    pub declarations: Vec<(Name, Declaration)>,
    /// The values that designs have given to options.
    pub settings: Vec<(Name, Expr)>,
    pub roles: Vec<(Name, Vec<Rule>)>,
    pub properties: Vec<Property>,
    pub storage: Vec<(Storage, Name)>,
    pub bounds: Vec<(Name, Expr)>,
    /// Each property that the last file expects to hold or to fail.
    pub expected: Vec<(Name, bool)>,
    /// The tables and events that any file writes, so that a patch which drops the last use breaks no other.
    pub tables: BTreeMap<String, Span>,
    pub events: BTreeMap<String, Span>,
}

/// Gives the file that the one before it extends.
pub(crate) type Find<'a> = &'a dyn Fn(&Source, &Base) -> Result<Source, String>;

impl Outline {
    /// Reads the one file in `sources`, and adds to them those that it extends.
    pub fn read(sources: &mut Vec<Source>, find: Find) -> Result<Self, Mistake> {
        let mut files = vec![parse(&sources[0].text, 0)?];
        while let Some(base) = &files[files.len() - 1].base {
            let (Base::BuiltIn(name) | Base::Path(name)) = base;
            if files.len() > MAX_DESIGNS {
                let problem = format!("more than {MAX_DESIGNS} designs extend each other: does one extend itself?");
                return Err(name.span.mistake(problem));
            }
            sources.push(find(&sources[files.len() - 1], base).map_err(|problem| name.span.mistake(problem))?);
            files.push(parse(&sources[files.len()].text, files.len())?);
        }
        let mut outline = Self::default();
        for file in files.into_iter().rev() {
            outline.extend(file)?;
        }
        Ok(outline)
    }

    /// Applies the one line that is the last of `sources`, such as `set pkce = false`.
    pub fn amend(&mut self, sources: &[Source]) -> Result<(), Mistake> {
        let file = sources.len() - 1;
        self.expected.clear();
        parse(&sources[file].text, file)?.items.into_iter().try_for_each(|item| self.add(item))
    }

    fn extend(&mut self, file: File) -> Result<(), Mistake> {
        self.span = file.name.span;
        self.expected.clear();
        file.items.into_iter().try_for_each(|item| self.add(item))?;
        patch::check_labels(&self.roles)
    }

    fn add(&mut self, item: Item) -> Result<(), Mistake> {
        match item {
            Item::Declare(declarations) => {
                for (name, declaration) in declarations {
                    self.settings.retain(|(option, _)| option.text != name.text);
                    put(&mut self.declarations, (name, declaration), |(name, _)| name)?;
                }
            }
            Item::Role(name, rules) => {
                rules.iter().for_each(|rule| self.note_facts(&rule.body));
                patch::add_rules(&mut self.roles, name, rules)?;
            }
            Item::Property(property) => put(&mut self.properties, *property, |property| &property.name)?,
            Item::Storage(storage, tables) => self.storage.extend(tables.into_iter().map(|table| (storage, table))),
            Item::Bounds(bounds) => {
                bounds.into_iter().try_for_each(|bound| put(&mut self.bounds, bound, |(name, _)| name))?;
            }
            Item::Set(name, value) => put(&mut self.settings, (name, value), |(name, _)| name)?,
            Item::Expect(names, holds) => {
                names.into_iter().try_for_each(|name| put(&mut self.expected, (name, holds), |(name, _)| name))?;
            }
            Item::Patch(how, label, block) => {
                self.note_facts(&block);
                patch::apply(&mut self.roles, how, &label, block)?;
            }
            Item::DropRule(name) => patch::drop_rule(&mut self.roles, &name)?,
            Item::DropProperty(name) => drop(self.properties.remove(self.property(&name)?)),
        }
        Ok(())
    }

    /// The position of the property called `name`.
    pub fn property(&self, name: &Name) -> Result<usize, Mistake> {
        let names = self.properties.iter().map(|property| property.name.text.as_str());
        let position = names.clone().position(|known| known == name.text);
        position.ok_or_else(|| name.span.mistake(format!("there is no property {}", unknown(&name.text, names))))
    }

    fn note_facts(&mut self, block: &[Statement]) {
        for statement in statements(block) {
            let (known, fact) = match &statement.action {
                Action::Store(fact) => (&mut self.tables, fact),
                Action::Event(fact) => (&mut self.events, fact),
                _ => continue,
            };
            known.entry(fact.name.text.clone()).or_insert(fact.name.span);
        }
    }
}

/// Adds `new`, in the place of one of the same name from an earlier file.
fn put<T>(all: &mut Vec<T>, new: T, name: impl Fn(&T) -> &Name) -> Result<(), Mistake> {
    let Name { text, span } = name(&new);
    match all.iter_mut().find(|old| name(old).text == *text) {
        Some(old) if name(old).span.file == span.file => {
            return Err(span.mistake(format!("`{text}` stands twice in this file: rename or remove one")));
        }
        Some(old) => *old = new,
        None => all.push(new),
    }
    Ok(())
}
