//! The names that hold throughout a protocol: agents, types, options, messages, keys, channels, tables and events.

use super::context::{Lowered, Lowering, Symbol};
use crate::protocol::program::{Constants, FALSE, Medium, NONE, Sort, TRUE, Table, Term};
use crate::protocol::text::syntax::{Declaration, Expr, Field, Form, Name, Storage, Trait};
use crate::suggest::unknown;

const MEDIA: [(&str, Medium); 4] =
    [("network", Medium::Network), ("tls", Medium::Tls), ("pipe", Medium::Pipe), ("redirect", Medium::Redirect)];
pub(super) const FUNCTIONS: [&str; 11] =
    ["hash", "mac", "senc", "aenc", "sign", "signed", "pub", "pk", "sk", "shared", "dh"];
const WORDS: [&str; 3] = ["self", "now", "honest"];
/// The events that the engine raises, in the order of their numbers.
pub(super) const MISHAPS: [&str; 2] = ["Restarted", "Compromised"];
/// Larger numbers only make a search longer.
const MAX_NUMBER: i32 = 20;
const MAX_NAMES: usize = 1000;

impl<'a> Lowering<'a> {
    pub(super) fn declare(&mut self) -> Lowered<()> {
        let outline = self.outline;
        let rules = outline.roles.iter().map(|(_, rules)| 1 + rules.len()).sum::<usize>();
        let facts = outline.tables.len() + outline.events.len();
        if outline.declarations.len() + outline.properties.len() + rules + facts > MAX_NAMES {
            return Err(outline.span.mistake(format!("the protocol declares more than {MAX_NAMES} names")));
        }
        self.built_ins();
        self.agents()?;
        // Types come first, so that the order of declarations does not matter.
        for (name, declaration) in &outline.declarations {
            match declaration {
                Declaration::Type(values) => self.declare_type(name, values)?,
                Declaration::Constant => drop(self.declare_constant(name)?),
                _ => {}
            }
        }
        for (name, declaration) in &outline.declarations {
            let symbol = match declaration {
                Declaration::Agent { .. } | Declaration::Type(_) | Declaration::Constant => continue,
                Declaration::Option(default) => Symbol::Value(self.option(name, default)?),
                Declaration::Message(fields) => {
                    let fields = fields.iter().map(|field| Ok((self.field(field, Sort::ANY)?, field.optional)));
                    let fields = fields.collect::<Lowered<_>>()?;
                    Symbol::Message(push(&mut self.program.messages, name.text.clone()), fields)
                }
                Declaration::Key(owners) => Symbol::Key(push(&mut self.program.keys, name.text.clone()), owners.len()),
                Declaration::Define(parameters, body) => Symbol::Define(parameters, body),
                Declaration::Channel(kind) => {
                    let Some((_, medium)) = MEDIA.iter().find(|(known, _)| *known == kind.text) else {
                        let problem = unknown(&kind.text, MEDIA.iter().map(|(name, _)| *name));
                        return Err(kind.span.mistake(format!("there is no kind of channel {problem}")));
                    };
                    Symbol::Channel(push(&mut self.program.channels, (name.text.clone(), *medium)))
                }
            };
            self.name(name, symbol)?;
        }
        if let Some((name, _)) =
            outline.settings.iter().find(|(name, _)| !self.program.options.contains_key(&name.text))
        {
            let problem = unknown(&name.text, self.program.options.keys().map(String::as_str));
            return Err(name.span.mistake(format!("there is no option {problem}")));
        }
        self.tables_and_events()
    }

    fn built_ins(&mut self) {
        self.program.constants = ["none", "true", "false", "attacker"].map(Into::into).into();
        self.program.fresh_types = vec!["Nonce".into()];
        self.program.keys = vec!["sk".into()];
        self.program.channels = MEDIA.map(|(name, medium)| (name.into(), medium)).into();
        let values = [("none", NONE), ("true", TRUE), ("false", FALSE)];
        let types = [("Nonce", Sort::NONCE), ("Number", Sort::NUMBER), ("Bool", BOOL), ("Any", Sort::ANY)];
        let symbols = (values.into_iter().map(|(name, value)| (name, Symbol::Value(Term::Constant(value)))))
            .chain(types.map(|(name, sort)| (name, Symbol::Type(sort))))
            .chain((0..).zip(MEDIA).map(|(index, (name, _))| (name, Symbol::Channel(index))))
            .chain(FUNCTIONS.into_iter().chain(WORDS).chain(["Agent"]).map(|name| (name, Symbol::BuiltIn)));
        self.symbols.extend(symbols.map(|(name, symbol)| (name.into(), symbol)));
    }

    fn name(&mut self, name: &Name, symbol: Symbol<'a>) -> Lowered<()> {
        match self.symbols.insert(name.text.clone(), symbol) {
            Some(_) => {
                Err(name.span.mistake(format!("`{}` already means something else: choose another name", name.text)))
            }
            None => Ok(()),
        }
    }

    fn declare_constant(&mut self, name: &Name) -> Lowered<Constants> {
        let index = self.program.constants.len();
        if index >= Constants::BITS as usize {
            return Err(name.span.mistake("there are more than 60 agents and constants: leave some out"));
        }
        self.program.constants.push(name.text.clone());
        self.name(name, Symbol::Value(Term::Constant(index))).map(|()| 1 << index)
    }

    fn agents(&mut self) -> Lowered<()> {
        let roles = &self.outline.roles;
        let mut players = vec![0; roles.len()];
        for (name, declaration) in &self.outline.declarations {
            let Declaration::Agent { roles: played, traits } = declaration else { continue };
            let agent = self.declare_constant(name)?;
            self.program.agents |= agent;
            if traits.contains(&Trait::Compromised) {
                self.program.compromised |= agent;
            } else if traits.contains(&Trait::Compromisable) {
                self.program.compromisable |= agent;
            }
            for role in played {
                let known = roles.iter().map(|(name, _)| name.text.as_str());
                let problem = || role.span.mistake(format!("there is no role {}", unknown(&role.text, known.clone())));
                players[known.clone().position(|known| known == role.text).ok_or_else(problem)?] |= agent;
            }
        }
        self.symbols.insert("Agent".into(), Symbol::Type(self.any_agent()));
        for ((role, _), players) in roles.iter().zip(players) {
            if players == 0 {
                let problem = format!("nobody plays {0}: add a line such as `agent alice: {0}`", role.text);
                return Err(role.span.mistake(problem));
            }
            self.name(role, Symbol::Type(Sort::among(players)))?;
        }
        Ok(())
    }

    fn declare_type(&mut self, name: &Name, values: &[Name]) -> Lowered<()> {
        let sort = if !values.is_empty() {
            Sort::among(values.iter().map(|value| self.declare_constant(value)).sum::<Lowered<_>>()?)
        } else if self.program.fresh_types.len() < Sort::MAX_FRESH_TYPES {
            Sort::fresh(push(&mut self.program.fresh_types, name.text.clone()).into())
        } else {
            return Err(name
                .span
                .mistake(format!("there are more than {} types of fresh values", Sort::MAX_FRESH_TYPES)));
        };
        self.name(name, Symbol::Type(sort))
    }

    pub(super) fn field(&self, field: &Field, default: Sort) -> Lowered<Sort> {
        let sort = field.of_type.as_ref().map_or(Ok(default), |name| self.sort_named(name))?;
        Ok(if field.optional { sort.or_none() } else { sort })
    }

    /// The value of an option, which has the type of its default.
    fn option(&mut self, name: &Name, default: &Expr) -> Lowered<Term> {
        let (mut value, mut text) = (self.literal(default)?, default.span);
        if let Some((_, set)) = self.outline.settings.iter().find(|(option, _)| option.text == name.text) {
            let type_of = |term: &Term| {
                let sort =
                    if let Term::Constant(constant) = term { Sort::of_constant(*constant) } else { Sort::NUMBER };
                let types = self.symbols.iter().filter_map(|(name, symbol)| match symbol {
                    Symbol::Type(own) if *own != Sort::ANY && own.meets(sort) => {
                        Some((own.constants.count_ones(), name))
                    }
                    _ => None,
                });
                types.max().map(|(_, name)| name.as_str())
            };
            let new = self.literal(set)?;
            if type_of(&new) != type_of(&value) {
                let (wanted, example) = (type_of(&value).unwrap_or("constant"), self.quote(default.span));
                return Err(set.span.mistake(format!("`{}` takes a {wanted}, such as `{example}`", name.text)));
            }
            (value, text) = (new, set.span);
        }
        self.program.options.insert(name.text.clone(), text.quote(self.sources));
        Ok(value)
    }

    fn literal(&self, expr: &Expr) -> Lowered<Term> {
        match &expr.form {
            Form::Number(_) => number(expr).map(Term::Number),
            Form::Name(text) => match self.symbols.get(text) {
                Some(Symbol::Value(value)) => Ok(value.clone()),
                _ => {
                    let name = Name { text: text.clone(), span: expr.span };
                    Err(self.no_such("value", &name, |symbol| matches!(symbol, Symbol::Value(_))))
                }
            },
            _ => Err(expr.span.mistake("an option is `true`, `false`, a number or a declared constant")),
        }
    }

    fn tables_and_events(&mut self) -> Lowered<()> {
        let outline = self.outline;
        if let Some((_, name)) = outline.storage.iter().find(|(_, name)| !outline.tables.contains_key(&name.text)) {
            let problem = unknown(&name.text, outline.tables.keys().map(String::as_str));
            return Err(name.span.mistake(format!("no rule stores a row in {problem}")));
        }
        let table = |name: &String| {
            let durable = outline.storage.iter().any(|(_, table)| table.text == *name);
            Table { name: name.clone(), durable, waits: false }
        };
        self.program.tables = outline.tables.keys().map(table).collect();
        if let Some((name, span)) = MISHAPS.iter().find_map(|name| outline.events.get_key_value(*name)) {
            return Err(span.mistake(format!("the checker itself raises `{name}`: choose another name")));
        }
        self.program.events = MISHAPS.iter().map(|&name| name.into()).chain(outline.events.keys().cloned()).collect();
        Ok(())
    }

    pub(super) fn is_shared(&self, table: &str) -> bool {
        self.outline.storage.iter().any(|(storage, name)| *storage == Storage::Shared && name.text == table)
    }
}

pub(super) const BOOL: Sort = Sort { constants: 1 << TRUE | 1 << FALSE, kinds: 0 };

pub(super) fn number(expr: &Expr) -> Lowered<i32> {
    match expr.form {
        Form::Number(number) if number <= MAX_NUMBER => Ok(number),
        _ => Err(expr.span.mistake(format!(
            "write a number from 0 to {MAX_NUMBER}: scale times and counts down, so that a lifetime is 1 or 2"
        ))),
    }
}

/// Adds `item`, and gives its position.
pub(super) fn push<T>(all: &mut Vec<T>, item: T) -> u16 {
    all.push(item);
    (all.len() - 1) as u16
}
