//! Whatever is written with brackets: messages, keys, definitions and the cryptographic functions.

use super::context::{Lowered, Lowering, Path, Symbol};
use super::declarations::FUNCTIONS;
use super::terms::{Mode, Place, Unread};
use crate::protocol::program::{Function, NONE, PRIVATE_KEY, Sort, Term};
use crate::protocol::text::source::Mistake;
use crate::protocol::text::syntax::{Expr, Name};
use crate::suggest::nearest;

impl Lowering<'_> {
    pub(super) fn call(
        &mut self,
        path: &mut Path,
        name: &Name,
        given: &[Expr],
        place: Place,
        unread: &mut Unread,
    ) -> Lowered<Term> {
        let takes = |least: usize, most: usize| {
            let wanted = match most {
                usize::MAX => format!("at least {least}"),
                _ if least == most => least.to_string(),
                _ => format!("{least} to {most}"),
            };
            let problem = || {
                name.span.mistake(format!(
                    "the fields of `{}` must number {wanted}, and not {}",
                    name.text,
                    given.len()
                ))
            };
            (least..=most).contains(&given.len()).then_some(()).ok_or_else(problem)
        };
        let open = Place { sort: Sort::ANY, ..place };
        let closed = Place { opaque: true, ..open };
        let public = |key| Term::Apply(Function::Pub, vec![key]);
        let mut owners = |this: &mut Self, function, count| {
            takes(count, count)?;
            let sort = this.any_agent();
            let agents = this.each(path, given, Place { sort, ..closed }, unread)?;
            Ok(Term::Apply(function, agents.into_iter().map(|agent| this.narrowed(path, agent, sort)).collect()))
        };
        let (function, least, most) = match (self.symbols.get(&name.text).cloned(), name.text.as_str()) {
            (Some(Symbol::Define(parameters, body)), _) => {
                takes(parameters.len(), parameters.len())?;
                return self.lower(path, body, Place { call: Some((parameters, given, &place)), ..place }, unread);
            }
            (Some(Symbol::Message(index, fields)), _) => {
                takes(fields.iter().rposition(|(_, optional)| !optional).map_or(0, |last| last + 1), fields.len())?;
                let field = |(at, (sort, _)): (usize, &(Sort, bool))| match given.get(at) {
                    Some(expr) => self.lower(path, expr, Place { sort: *sort, ..place }, unread),
                    None if place.mode == Mode::Value || place.opaque => Ok(Term::Constant(NONE)),
                    None => Ok(path.variable("_", *sort)),
                };
                let fields = fields.iter().enumerate().map(field).collect::<Lowered<_>>()?;
                return Ok(Term::Apply(Function::Message(index), fields));
            }
            (Some(Symbol::Key(index, count)), _) => return owners(self, Function::Key(index), count),
            (_, "sk") => return owners(self, PRIVATE_KEY, 1),
            (_, "pk") => return owners(self, PRIVATE_KEY, 1).map(public),
            (_, "shared") => return owners(self, Function::Shared, 2),
            (_, "hash") => (Function::Hash, 1, usize::MAX),
            (_, "pub") => (Function::Pub, 1, 1),
            (_, "dh") => (Function::Dh, 2, 2),
            (_, "mac") => (Function::Mac, 2, usize::MAX),
            (_, "senc") => (Function::Senc, 2, usize::MAX),
            (_, "aenc") => (Function::Aenc, 2, usize::MAX),
            (_, "sign" | "signed") => (Function::Sign, 2, usize::MAX),
            _ => return Err(self.no_function(name)),
        };
        takes(least, most)?;
        let verifies = name.text == "signed";
        if verifies && place.mode == Mode::Value {
            return Err(name
                .span
                .mistake("`signed` is a pattern: write `VALUE is signed(…)`, or `sign` with a private key"));
        }
        let key = self.lower(path, &given[0], if verifies { open } else { closed }, unread)?;
        let (is_private, is_public) =
            (matches!(name.text.as_str(), "sign" | "dh"), verifies || function == Function::Aenc);
        let is_agent = path.sort_of(&key).and(self.any_agent()) == path.sort_of(&key);
        if is_private && (is_agent || key.function() == Some(Function::Pub)) {
            return Err(given[0].span.mistake("a private key belongs here, such as `sk(self)` or a fresh value"));
        } else if is_public && (is_agent || key.function().is_some_and(|function| function != Function::Pub)) {
            return Err(given[0].span.mistake("a public key belongs here, such as `pk(agent)` or `pub(key)`"));
        }
        let is_readable = matches!(function, Function::Senc | Function::Aenc | Function::Sign);
        let rest = self.each(path, &given[1..], if is_readable { open } else { closed }, unread)?;
        Ok(Term::Apply(function, [if is_private { public(key) } else { key }].into_iter().chain(rest).collect()))
    }

    fn no_function(&self, name: &Name) -> Mistake {
        let is_callable =
            |symbol: &Symbol| matches!(symbol, Symbol::Message(..) | Symbol::Key(..) | Symbol::Define(..));
        let declared = self.symbols.iter().filter(|(_, symbol)| is_callable(symbol)).map(|(name, _)| name.as_str());
        let advice = match nearest(&name.text, declared.chain(FUNCTIONS)) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("declare it with `message {}(…)`, or use one of {}", name.text, FUNCTIONS.join(", ")),
        };
        name.span.mistake(format!("there is no message or function `{}`: {advice}", name.text))
    }
}
