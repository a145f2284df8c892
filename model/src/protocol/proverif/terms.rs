//! Terms, patterns and types in ProVerif's syntax, and the declarations that they need.

use std::collections::BTreeSet;

use crate::protocol::program::{Function, PRIVATE_KEY, Program, Sort, Term, Variable, members};

pub(super) struct Writer<'p> {
    pub program: &'p Program,
    functions: BTreeSet<(Function, usize)>,
    numbers: BTreeSet<i32>,
    sorts: Vec<Sort>,
    /// One destructor for each pattern.
    patterns: Vec<String>,
}

/// A name that ProVerif reads, and that is neither one of its words nor any other name.
pub(super) fn identifier(name: &str, kind: char, index: usize) -> String {
    let name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let name = name.trim_matches(|c: char| !c.is_ascii_alphabetic());
    format!("{}_{kind}{index}", if name.is_empty() { "x" } else { name })
}

pub(super) fn variable(variables: &[Variable], index: usize) -> String {
    identifier(&variables[index].name, 'v', index)
}

pub(super) fn typed(names: impl IntoIterator<Item = String>) -> String {
    names.into_iter().map(|name| name + ": bitstring").collect::<Vec<_>>().join(", ")
}

fn forall(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!("forall {}; ", typed(names.to_vec())) }
}

impl<'p> Writer<'p> {
    pub fn new(program: &'p Program) -> Self {
        let functions = [(Function::Pub, 1), (PRIVATE_KEY, 1)].into();
        Self { program, functions, numbers: BTreeSet::new(), sorts: Vec::new(), patterns: Vec::new() }
    }

    pub fn constant(&self, index: usize) -> String {
        identifier(&self.program.constants[index], 'c', index)
    }

    /// A fresh value is a name inside its type's constructor.
    pub fn fresh_type(&self, index: usize) -> String {
        identifier(&self.program.fresh_types[index], 't', index)
    }

    pub fn function(&self, function: Function, arity: usize) -> String {
        let (kind, index) = match function {
            Function::Message(index) => ('m', index.into()),
            Function::Key(index) => ('k', index.into()),
            Function::Row(index) => ('r', index.into()),
            Function::Event(index) => ('e', index.into()),
            Function::Wire(index) => ('w', index.into()),
            _ => ('f', arity),
        };
        identifier(if function == Function::Tuple { "tuple" } else { self.program.name_of(function) }, kind, index)
    }

    pub fn term(&mut self, term: &Term, name: &impl Fn(usize) -> String) -> String {
        match term {
            Term::Variable(index) => name(*index),
            Term::Constant(index) => self.constant(*index),
            Term::Number(number) => {
                self.numbers.insert(*number);
                format!("number{number}")
            }
            Term::Apply(function, arguments) => {
                self.functions.insert((*function, arguments.len()));
                let written: Vec<_> = arguments.iter().map(|argument| self.term(argument, name)).collect();
                format!("{}({})", self.function(*function, arguments.len()), written.join(", "))
            }
        }
    }

    /// A term that fails unless `value` is of `sort`.
    pub fn check(&mut self, value: &str, sort: Sort) -> String {
        let index = self.sorts.iter().position(|known| *known == sort).unwrap_or_else(|| {
            self.sorts.push(sort);
            self.sorts.len() - 1
        });
        format!("is_type{index}({value})")
    }

    /// The `let`s that match `value` against `pattern`, and give values to the variables that are not yet `bound`.
    pub fn matching(
        &mut self,
        value: &str,
        pattern: &Term,
        variables: &[Variable],
        bound: &mut BTreeSet<usize>,
    ) -> String {
        let name = |index| variable(variables, index);
        let all: BTreeSet<_> = pattern.variables().collect();
        let (old, new): (Vec<_>, Vec<_>) = all.iter().partition(|index| bound.contains(index));
        let [every, known, found] =
            [Vec::from_iter(all.clone()), old, new.clone()].map(|all| Vec::from_iter(all.into_iter().map(name)));
        let known: String = known.iter().map(|name| format!(", {name}")).collect();
        let (destructor, pattern) = (format!("match{}", self.patterns.len()), self.term(pattern, &name));
        self.patterns.push(format!(
            "reduc {}{destructor}({pattern}{known}) = ({}) [private].\n",
            forall(&every),
            found.join(", ")
        ));
        let mut text = format!("let ({}) = {destructor}({value}{known}) in ", typed(found));
        for index in new.into_iter().filter(|index| variables[*index].sort != Sort::ANY) {
            text += &format!("let () = {} in ", self.check(&name(index), variables[index].sort));
        }
        bound.extend(all);
        text
    }

    pub fn declarations(&self) -> String {
        let program = self.program;
        let constants = (0..program.constants.len()).map(|index| self.constant(index));
        let constants: Vec<_> = constants.chain(self.numbers.iter().map(|number| format!("number{number}"))).collect();
        let mut text = format!("free net: channel.\nconst {}: bitstring.\n", constants.join(", "));
        text.extend(
            (0..program.fresh_types.len())
                .map(|index| format!("fun {}(bitstring): bitstring [data].\n", self.fresh_type(index))),
        );
        let [public, private] = [Function::Pub, PRIVATE_KEY].map(|function| self.function(function, 1));
        text.extend(self.functions.iter().map(|(function, arity)| self.declaration(*function, *arity)));
        text += &format!("reduc forall a: bitstring; public_key(a) = {public}({private}(a)).\n");
        text.extend(self.functions.iter().map(|(function, arity)| self.abilities(*function, *arity)));
        for (index, sort) in self.sorts.iter().enumerate() {
            let constants =
                members(sort.constants).map(|constant| format!("is_type{index}({}) = ()", self.constant(constant)));
            let fresh = sort
                .fresh_type()
                .map(|kind| format!("forall n: bitstring; is_type{index}({}(n)) = ()", self.fresh_type(kind)));
            let rules: Vec<_> = constants.chain(fresh).collect();
            text += &format!("reduc {} [private].\n", rules.join("; "));
        }
        text + &self.patterns.concat()
    }

    fn declaration(&self, function: Function, arity: usize) -> String {
        let (name, types) = (self.function(function, arity), vec!["bitstring"; arity].join(", "));
        match function {
            Function::Event(_) => format!("event {name}({types}).\n"),
            Function::Row(_) | Function::Wire(_) => format!(
                "fun {name}({types}): bitstring [data].\nfree {name}_once: channel [private].\ntable {name}_kept(bitstring).\n"
            ),
            Function::Tuple | Function::Message(_) => format!("fun {name}({types}): bitstring [data].\n"),
            Function::Dh | Function::Shared => format!(
                "fun {name}({types}): bitstring [private].\nequation forall a: bitstring, b: bitstring; {name}(a, b) = {name}(b, a).\n"
            ),
            Function::Sign | Function::Key(_) => format!("fun {name}({types}): bitstring [private].\n"),
            _ => format!("fun {name}({types}): bitstring.\n"),
        }
    }

    /// What the attacker can do with a function, besides applying one that is public.
    fn abilities(&self, function: Function, arity: usize) -> String {
        let (name, public) = (self.function(function, arity), self.function(Function::Pub, 1));
        let names: Vec<_> = (0..arity).map(|index| format!("a{index}")).collect();
        let (all, rest) = (names.join(", "), names.get(1..).unwrap_or_default().join(", "));
        let rule = |text: String| format!("reduc {}{text}.\n", forall(&names));
        let make = || rule(format!("make_{name}({all}) = {name}({public}(a0), {rest})"));
        match function {
            Function::Senc => rule(format!("open_{name}({name}({all}), a0) = ({rest})")),
            Function::Aenc => rule(format!("open_{name}({name}({public}(a0), {rest}), a0) = ({rest})")),
            Function::Sign => make() + &rule(format!("open_{name}({name}({all})) = ({all})")),
            Function::Dh => make(),
            Function::Key(_) | Function::Shared => {
                let owners = members(self.program.compromised).flat_map(|agent| (0..arity).map(move |at| (agent, at)));
                let stolen = |(agent, at): (usize, usize)| {
                    let mut owners = names.clone();
                    owners[at] = self.constant(agent);
                    rule(format!("own_{name}_{agent}_{at}({all}) = {name}({})", owners.join(", ")))
                };
                owners.map(stolen).collect()
            }
            _ => String::new(),
        }
    }
}
