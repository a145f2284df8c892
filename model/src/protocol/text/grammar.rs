//! The grammar, and what is said of text that does not fit it.

use peg::error::ParseError;
use peg::str::LineCol;

use super::source::{MAX_BYTES, Mistake, Span, code};
use super::syntax::*;
use crate::suggest::nearest;

/// How deep brackets and blocks may nest. The parser recurses that far.
const MAX_NESTING: usize = 24;

pub(super) fn parse(text: &str, file: usize) -> Result<File, Mistake> {
    if text.len() > MAX_BYTES {
        return Err(Span { file, start: 0, end: 0 }.mistake(format!("the file is larger than {} KiB", MAX_BYTES >> 10)));
    }
    check_nesting(text, file)?;
    language::file(text, file).map_err(|error| explain(text, file, &error))
}

fn check_nesting(text: &str, file: usize) -> Result<(), Mistake> {
    let (mut depth, mut offset) = (0_usize, 0);
    for line in text.split_inclusive('\n') {
        let mut quoted = false;
        for (at, character) in code(line).char_indices() {
            match character {
                '"' => quoted = !quoted,
                '(' | '{' if !quoted => depth += 1,
                ')' | '}' if !quoted => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > MAX_NESTING {
                let span = Span { file, start: offset + at, end: offset + at + 1 };
                return Err(span.mistake(format!("brackets nest more than {MAX_NESTING} deep")));
            }
        }
        offset += line.len();
    }
    Ok(())
}

fn explain(text: &str, file: usize, error: &ParseError<LineCol>) -> Mistake {
    let (start, rest) = (error.location.offset, &text[error.location.offset..]);
    let word = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())];
    let (found, length) = match rest.chars().next() {
        None => ("the end of the file".into(), 0),
        Some('\n') => ("the end of the line".into(), 0),
        Some(other) if !other.is_ascii_graphic() => (
            format!("the character U+{:04X}, which may stand only in a comment or a string", u32::from(other)),
            other.len_utf8(),
        ),
        Some(other) if word.is_empty() => (format!("`{other}`"), 1),
        Some(_) => (format!("`{}`", mcpassay_reports::text::shortened(word, 60)), word.len()),
    };
    let tokens: Vec<_> = error.expected.tokens().filter(|token| *token != "EOF").collect();
    let shown =
        |token: &&str| if token.contains(' ') { (*token).into() } else { format!("`{}`", token.trim_matches('"')) };
    let keywords = tokens.iter().copied().filter(|token| token.chars().all(|c| c.is_ascii_lowercase()));
    let advice = match nearest(word, keywords) {
        Some(keyword) => format!("did you mean `{keyword}`?"),
        None if rest.starts_with("//") => "a comment begins with `#`".into(),
        None => format!("expected {}", tokens.iter().map(shown).collect::<Vec<_>>().join(" or ")),
    };
    let start = if rest.is_empty() { text.trim_end().len() } else { start };
    Span { file, start, end: start + length }.mistake(format!("found {found}: {advice}"))
}

fn joined(mut parts: Vec<Condition>, span: Span, form: fn(Vec<Condition>) -> Logic) -> Condition {
    if parts.len() == 1 { parts.remove(0) } else { Condition { form: form(parts), span } }
}

fn each(names: Vec<Name>, declaration: &Declaration) -> Item {
    Item::Declare(names.into_iter().map(|name| (name, declaration.clone())).collect())
}

peg::parser! {
    grammar language(file: usize) for str {
        // `_` stays on the line, and `__` may cross lines.
        rule _ = quiet!{[' ' | '\t']* ("#" [^'\n']*)?}
        rule __ = quiet!{(_ "\n")* _}
        rule end() = _ (quiet!{"\n" / ";" / &"}" / ![_]} / expected!("the end of the line")) __
        rule letter() = ['a'..='z' | 'A'..='Z']
        rule inner() = letter() / ['0'..='9' | '_']
        rule word() -> &'input str = $(letter() (inner() / ['-' | '.'] letter())*)
        rule k(keyword: &'static str)
            = quiet!{found:word() {? if found == keyword { Ok(()) } else { Err(keyword) } }} _ / expected!(keyword)
        rule spanned<T>(inside: rule<T>) -> (T, Span)
            = start:position!() value:inside() end:position!() { (value, Span { file, start, end }) }
        rule named(inside: rule<&'input str>) -> Name
            = found:spanned(<inside()>) { Name { text: found.0.into(), span: found.1 } }
        rule name() -> Name = quiet!{named(<word()>)} / expected!("a name")
        // Where no sum can stand, a name may have a digit after a hyphen.
        rule title() -> Name = quiet!{named(<$(inner() (inner() / ['-' | '.'])*)>)} / expected!("a name")
        rule label() -> Name = "@" label:title() { label }
        rule text() -> &'input str
            = (quiet!{"\""} / expected!("a string")) text:$(quiet!{[^'"' | '\n']*}) "\"" { text }
        rule list<T>(item: rule<T>) -> Vec<T> = item() ++ (_ "," __)
        rule bracketed<T>(item: rule<T>) -> Vec<T> = "(" __ items:(item() ** (__ "," __)) __ ("," __)? ")" { items }
        rule braced<T>(item: rule<T>) -> Vec<T> = __ "{" __ items:(item:item() end() { item })* "}" { items }

        pub rule file() -> File = __ head:head() end() items:(item:item() end() { item })* {
            File { name: head.0, base: head.1, items }
        }
        rule head() -> (Name, Option<Base>)
            = k("protocol") name:title() { (name, None) }
            / k("design") name:title() _ k("extends") base:base() { (name, Some(base)) }
        rule base() -> Base = name:title() { Base::BuiltIn(name) } / path:named(<text()>) { Base::Path(path) }

        rule item() -> Item
            = k("agent") names:list(<name()>) roles:(_ ":" _ roles:list(<name()>) { roles })? traits:agent_trait()* {
                each(names, &Declaration::Agent { roles: roles.unwrap_or_default(), traits })
            }
            / k("type") name:name() _ "=" __ values:(name() ++ (__ "|" __)) { each(vec![name], &Declaration::Type(values)) }
            / k("type") names:list(<name()>) { each(names, &Declaration::Type(Vec::new())) }
            / k("const") names:list(<name()>) { each(names, &Declaration::Constant) }
            / k("option") name:name() _ "=" _ value:atom() { each(vec![name], &Declaration::Option(value)) }
            / k("message") all:list(<name:name() fields:bracketed(<field()>) { (name, Declaration::Message(fields)) }>) {
                Item::Declare(all)
            }
            / k("key") all:list(<name:name() owners:bracketed(<name()>) { (name, Declaration::Key(owners)) }>) {
                Item::Declare(all)
            }
            / k("define") name:name() parameters:bracketed(<name()>) _ "=" __ body:expr() {
                each(vec![name], &Declaration::Define(parameters, body))
            }
            / k("channel") names:list(<name()>) _ ":" _ kind:name() { each(names, &Declaration::Channel(kind)) }
            / k("durable") tables:list(<name()>) { Item::Storage(Storage::Durable, tables) }
            / k("shared") tables:list(<name()>) { Item::Storage(Storage::Shared, tables) }
            / k("role") name:name() rules:braced(<role_rule()>) { Item::Role(name, rules) }
            / property:property() { Item::Property(Box::new(property)) }
            / k("bounds") bounds:list(<name:name() _ ("=" _)? value:atom() { (name, value) }>) { Item::Bounds(bounds) }
            / k("set") name:name() _ "=" _ value:atom() { Item::Set(name, value) }
            / k("expect") names:list(<title()>) _ holds:verdict() { Item::Expect(names, holds) }
            / patch:patch() label:label() block:block() { Item::Patch(patch, label, block) }
            / k("drop") item:dropped() { item }
        rule agent_trait() -> Trait = _ found:(
            k("compromised") { Trait::Compromised } / k("compromisable") { Trait::Compromisable }
            / k("restarts") { Trait::Restarts }
        ) { found }
        rule verdict() -> bool = (k("holds") / k("hold")) { true } / (k("fails") / k("fail")) { false }
        rule patch() -> Patch = k("replace") { Patch::Replace } / k("before") { Patch::Before } / k("after") { Patch::After }
        rule dropped() -> Item
            = label:label() { Item::Patch(Patch::Replace, label, Vec::new()) }
            / k("rule") name:name() { Item::DropRule(name) }
            / k("property") name:title() { Item::DropProperty(name) }
        rule field() -> Field = name:name() early:"?"? of_type:(_ ":" _ of_type:name() { of_type })? late:"?"? {
            Field { name, of_type, optional: early.or(late).is_some() }
        }

        rule role_rule() -> Rule = replaces:(k("replace") { true })? head:rule_head() body:block() {
            Rule { name: head.0, replaces: replaces.is_some(), parameters: head.1, body }
        }
        rule rule_head() -> (Name, Vec<Field>)
            = k("rule") name:name() _ parameters:bracketed(<field()>)? { (name, parameters.unwrap_or_default()) }
            / found:spanned(<k(INIT) { INIT }>) { (Name { text: found.0.into(), span: found.1 }, Vec::new()) }
        rule block() -> Vec<Statement> = braced(<statement()>)
        rule statement() -> Statement = action:spanned(<action()>) label:(_ label:label() { label })? {
            Statement { action: action.0, label, span: action.1 }
        }
        rule action() -> Action
            = k("fresh") values:list(<field()>) { Action::Fresh(values) }
            / k("let") pattern:argument() _ "=" __ value:expr() { Action::Let(pattern, value) }
            / k("recv") k("reply") message:payload() { Action::ReceiveReply(message) }
            / k("recv") channel:name() _ from:(k("from") from:atom() { from })? message:payload() {
                Action::Receive { channel, from, message }
            }
            / k("send") channel:name() _ to:(k("to") to:atom() { to })? message:payload() {
                Action::Send { channel, to, message }
            }
            / k("reply") (":" _)? message:several() { Action::Reply(message) }
            / k("leak") value:several() { Action::Leak(value) }
            / k("require") condition:condition() { Action::Require(condition) }
            / k("store") row:fact() { Action::Store(row) }
            / k("read") row:fact() { Action::Read(row) }
            / k("take") row:fact() { Action::Take(row) }
            / k("remove") row:fact() { Action::Remove(row) }
            / k("event") event:fact() { Action::Event(event) }
            / arms:(arm() ++ (__ k("else"))) otherwise:(__ k("else") block:block() { block })? {
                Action::If(arms, otherwise.unwrap_or_default())
            }
        rule arm() -> (Condition, Vec<Statement>) = k("if") condition:condition() block:block() { (condition, block) }
        rule payload() -> Expr = _ ":" __ message:several() { message }
        rule several() -> Expr = found:spanned(<list(<argument()>)>) {
            let (mut parts, span) = found;
            if parts.len() == 1 { parts.remove(0) } else { Expr { form: Form::Tuple(parts), span } }
        }
        rule fact() -> Fact = name:name() arguments:bracketed(<argument()>) { Fact { name, arguments } }

        rule condition() -> Condition
            = found:spanned(<conjunction() ++ (__ k("or") __)>) { joined(found.0, found.1, Logic::Any) }
        rule conjunction() -> Condition
            = found:spanned(<literal() ++ (__ k("and") __)>) { joined(found.0, found.1, Logic::All) }
        rule literal() -> Condition
            = found:spanned(<k("not") test:test() { Logic::Not(Box::new(test)) }>) { Condition { form: found.0, span: found.1 } }
            / test()
        rule test() -> Condition
            = "(" __ inside:condition() __ ")" !(_ (['=' | '!' | '<' | '>' | '+' | '-'] / k("is"))) { inside }
            / found:spanned(<comparison()>) { Condition { form: found.0, span: found.1 } }
        rule comparison() -> Logic
            = quiet!{k("honest")} "(" __ agent:expr() __ ")" { Logic::Honest(agent) }
            / left:expr() rest:(_ operator:operator() __ right:expr() { (operator, right) })? {
                let span = left.span;
                let not = |form| Logic::Not(Box::new(Condition { form, span }));
                match (left, rest) {
                    (left, Some(("==", right))) => Logic::Equal(left, right),
                    (left, Some(("!=", right))) => not(Logic::Equal(left, right)),
                    (left, Some(("<", right))) => Logic::Less(left, right, true),
                    (left, Some((">", right))) => Logic::Less(right, left, true),
                    (left, Some(("<=", right))) => Logic::Less(right, left, false),
                    (left, Some((">=", right))) => Logic::Less(left, right, false),
                    (left, Some((_, right))) => Logic::Is(left, right),
                    (Expr { form: Form::Call(name, arguments), .. }, None) => Logic::Row(Fact { name, arguments }),
                    (left, None) => Logic::True(left),
                }
            }
        rule operator() -> &'input str = $("==" / "!=" / "<=" / ">=" / "<" / ">" / k("is"))

        rule expression(form: rule<Form>) -> Expr = found:spanned(<form()>) { Expr { form: found.0, span: found.1 } }
        rule argument() -> Expr
            = quiet!{expression(<name:name() _ ":" _ of_type:name() { Form::Typed(name, of_type) }>)}
            / value:expr() option:(_ quiet!{k("if")} option:name() { option })? {
                match option {
                    Some(option) => Expr { span: value.span, form: Form::Optional(Box::new(value), option) },
                    None => value,
                }
            }
        rule expr() -> Expr
            = first:atom() rest:(_ sign:$(quiet!{['+' | '-']}) _ operand:atom() { (sign == "-", operand) })* {
                match rest.last() {
                    Some((_, last)) => Expr { span: Span { end: last.span.end, ..first.span }, form: Form::Sum(Box::new(first), rest) },
                    None => first,
                }
            }
        rule atom() -> Expr = &(inner() / ['"' | '(']) atom:expression(<form()>) { atom } / expected!("a value")
        rule form() -> Form
            = quiet!{"_" inner()*} { Form::Wildcard }
            / digits:$(quiet!{['0'..='9']+}) { Form::Number(digits.parse().unwrap_or(i32::MAX)) }
            / text:text() { Form::Text(text.into()) }
            / name:name() arguments:(quiet!{&"("} arguments:bracketed(<argument()>) { arguments })? {
                match arguments {
                    Some(arguments) => Form::Call(name, arguments),
                    None => Form::Name(name.text),
                }
            }
            / parts:bracketed(<argument()>) {
                let mut parts = parts;
                if parts.len() == 1 { parts.remove(0).form } else { Form::Tuple(parts) }
            }

        rule property() -> Property
            = k("secret") found:stated(<value:expr() __ k("when") events:events() { (Claim::Secret(value), events) }>) { found }
            / k("agreement") found:stated(<event:fact() __ k("after") after:alternatives() injective:(__ k("injective"))? {
                (Claim::Agreement { after, injective: injective.is_some() }, (vec![event], false))
            }>) { found }
            / k("invariant") found:stated(<k("never") events:events() { (Claim::Invariant, events) }>) { found }
            / k("witness") found:stated(<events:events() { (Claim::Witness, events) }>) { found }
        rule stated(claim: rule<(Claim, (Vec<Fact>, bool))>) -> Property
            = name:title() _ description:text()? _ ":" __ start:position!() claim:claim()
              condition:(__ k("where") condition:condition() { condition })?
              unless:(__ k("unless") events:alternatives() { events })? end:position!() {
                let (claim, (events, ordered)) = claim;
                let (description, unless) = (description.map(Into::into), unless.unwrap_or_default());
                Property { name, description, claim, events, ordered, condition, unless, span: Span { file, start, end } }
            }
        rule events() -> (Vec<Fact>, bool)
            = events:(fact() **<2,> (__ k("then") __)) { (events, true) }
            / events:(fact() ++ (__ k("and") __)) { (events, false) }
        rule alternatives() -> Vec<Fact> = fact() ++ (__ k("or") __)
    }
}
