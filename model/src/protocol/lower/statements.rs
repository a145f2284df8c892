//! Statements. A step ends where its rule waits for a message, or stops at a check after it has acted.

use super::conditions::{Split, limit_paths};
use super::context::{CheckKind, Lowered, Lowering, Path, Peer, Symbol};
use super::declarations::push;
use super::terms::Mode;
use crate::protocol::program::{
    ATTACKER, FALSE, Function, Medium, NONE, Op, SELF, Sort, Stage, Step, TRUE, Table, Term,
};
use crate::protocol::text::source::Span;
use crate::protocol::text::syntax::{Action, Expr, Field, Form, Name, Statement};

/// The most steps in a protocol.
const MAX_STEPS: usize = 4000;

impl Lowering<'_> {
    pub(super) fn block(&mut self, mut paths: Vec<Path>, block: &[Statement]) -> Lowered<Vec<Path>> {
        for statement in block {
            for path in std::mem::take(&mut paths) {
                self.spend(1, &path, statement.span)?;
                paths.extend(self.statement(path, statement)?);
                let fails = std::mem::take(&mut self.mistyped);
                self.go_on(Split { holds: Vec::new(), fails });
                limit_paths(paths.len(), statement.span)?;
            }
            if self.program.steps.len() > MAX_STEPS {
                return Err(statement.span.mistake(format!("there are more than {MAX_STEPS} ways through the rules")));
            }
        }
        Ok(paths)
    }

    pub(super) fn finish(&mut self, path: Path) {
        let Path { stage, resumes, variables, ops, .. } = path;
        self.program.steps.push(Step { stage, agents: variables[SELF].sort.constants, resumes, variables, ops });
    }

    fn statement(&mut self, mut path: Path, statement: &Statement) -> Lowered<Vec<Path>> {
        let (span, first) = (statement.span, path.variables.len());
        let op = match &statement.action {
            Action::Block(block) => return self.block(vec![path], block),
            Action::If(arms, otherwise) => {
                let (mut undecided, mut done) = (vec![path], Vec::new());
                for (condition, block) in arms {
                    for path in std::mem::take(&mut undecided) {
                        let split = self.condition(path, condition, Mode::Pattern)?;
                        done.extend(self.block(split.holds, block)?);
                        undecided.extend(split.fails);
                        limit_paths(done.len() + undecided.len(), span)?;
                    }
                }
                done.extend(self.block(undecided, otherwise)?);
                return Ok(done);
            }
            Action::Require(condition) => {
                return self.condition(path, condition, Mode::Checked).map(|split| self.go_on(split));
            }
            Action::Let(Expr { form: Form::Name(text), span }, value) => {
                let value = self.term(&mut path, value, Mode::Value, Sort::ANY)?;
                self.check_new(&path, &Name { text: text.clone(), span: *span })?;
                path.names.insert(text.clone(), value);
                return Ok(vec![path]);
            }
            Action::Let(pattern, value) => {
                return self.matches(path, value, pattern, Mode::Checked).map(|split| self.go_on(split));
            }
            Action::Read(fact) | Action::Take(fact) => {
                let row = self.row(&mut path, fact, Mode::Checked)?;
                let takes = matches!(statement.action, Action::Take(_)) && !self.omits(CheckKind::Take, span);
                let found = if takes { Op::Take(row.clone()) } else { Op::Read(row.clone()) };
                return Ok(self.go_on(Split::on_match(path, &row, first, found, Op::Absent(row.clone()))));
            }
            Action::Fresh(values) => {
                values.iter().try_for_each(|value| self.fresh(&mut path, value))?;
                return Ok(vec![path]);
            }
            Action::Remove(_) if self.omits(CheckKind::Remove, span) => return Ok(vec![path]),
            Action::Remove(fact) => {
                let row = self.row(&mut path, fact, Mode::Closed)?;
                path.confine(&row, first);
                Op::Remove(row)
            }
            Action::Store(fact) => Op::Store(self.row(&mut path, fact, Mode::Value)?),
            Action::Event(fact) => Op::Event(self.event(&mut path, fact, Mode::Value)?),
            Action::Leak(value) => Op::Leak(self.term(&mut path, value, Mode::Value, Sort::ANY)?),
            Action::Send { channel, to, message } => self.send(&mut path, channel, to.as_ref(), message)?,
            Action::Reply(message) => {
                let problem =
                    "there is nothing to reply to: `reply` follows a `recv` in its rule, and not on a redirect";
                let peer = path.asker.clone().ok_or_else(|| span.mistake(problem))?;
                let message = self.term(&mut path, message, Mode::Value, Sort::ANY)?;
                Op::Send(wire(peer.channel, [Term::Variable(SELF), peer.agent, peer.connection], true, message))
            }
            Action::Receive { channel, from, message } => {
                self.wait(&mut path, span);
                self.receive(&mut path, channel, from.as_ref(), message)?
            }
            Action::ReceiveReply(message) => {
                let problem = "no reply is due: `recv reply` follows a `send` in its rule, and not on a redirect";
                let peer = path.asked.clone().ok_or_else(|| span.mistake(problem))?;
                let peer = self.connect(&mut path, peer);
                self.wait(&mut path, span);
                let message = self.term(&mut path, message, Mode::Checked, Sort::ANY)?;
                let is_private = self.medium(peer.channel) != Medium::Network;
                Op::Receive(
                    wire(peer.channel, [peer.agent, Term::Variable(SELF), peer.connection], true, message),
                    is_private,
                )
            }
        };
        path.ops.push(op);
        Ok(vec![path])
    }

    /// The paths that pass a check. On the others the rule stops, and what it has done stays done.
    fn go_on(&mut self, split: Split) -> Vec<Path> {
        split.fails.into_iter().filter(Path::has_acted).for_each(|path| self.finish(path));
        split.holds
    }

    pub(super) fn check_new(&self, path: &Path, name: &Name) -> Lowered<()> {
        let is_global = matches!(self.symbols.get(&name.text), Some(Symbol::Value(_) | Symbol::Type(_)));
        if is_global || path.names.contains_key(&name.text) || ["self", "now"].contains(&name.text.as_str()) {
            let problem =
                format!("`{}` has a meaning already: choose another name, or compare with `require`", name.text);
            return Err(name.span.mistake(problem));
        }
        Ok(())
    }

    fn fresh(&mut self, path: &mut Path, value: &Field) -> Lowered<()> {
        self.check_new(path, &value.name)?;
        let sort = self.field(value, Sort::NONCE)?;
        if sort.fresh_type().is_none() || value.optional {
            return Err(value.name.span.mistake("a fresh value is a Nonce, or of a type declared like `type Token`"));
        }
        let variable = path.bind(&value.name.text, sort);
        path.ops.push(Op::Fresh(variable, self.origin(&value.name.text, sort)));
        Ok(())
    }

    fn origin(&mut self, name: &str, sort: Sort) -> usize {
        let (origins, origin) = (&mut self.program.origins, (name.to_owned(), sort));
        origins.iter().position(|known| *known == origin).unwrap_or_else(|| push(origins, origin).into())
    }

    fn channel(&self, name: &Name) -> Lowered<u16> {
        match self.symbols.get(&name.text) {
            Some(Symbol::Channel(channel)) => Ok(*channel),
            _ => Err(self.no_such("channel", name, |symbol| matches!(symbol, Symbol::Channel(_)))),
        }
    }

    fn medium(&self, channel: u16) -> Medium {
        self.program.channels[usize::from(channel)].1
    }

    fn send(&mut self, path: &mut Path, name: &Name, to: Option<&Expr>, message: &Expr) -> Lowered<Op> {
        let channel = self.channel(name)?;
        let agent = match to {
            Some(to) => self.value_of(path, to, self.any_agent())?,
            None if self.medium(channel) == Medium::Network => Term::Constant(NONE),
            None => return Err(name.span.mistake(format!("say who gets it: `send {} to AGENT: …`", name.text))),
        };
        let message = self.term(path, message, Mode::Value, Sort::ANY)?;
        let peer = Peer { channel, agent: agent.clone(), connection: Term::Constant(NONE) };
        if self.medium(channel) != Medium::Redirect {
            path.asked = Some(peer);
        }
        Ok(Op::Send(wire(channel, [Term::Variable(SELF), agent, Term::Constant(NONE)], false, message)))
    }

    /// Gives the last request a connection of its own, now that its answer is awaited.
    fn connect(&mut self, path: &mut Path, mut peer: Peer) -> Peer {
        let is_request = |op: &Op| {
            matches!(op, Op::Send(Term::Apply(Function::Wire(channel), fields))
                if *channel == peer.channel && fields[2..4] == [Term::Constant(NONE), Term::Constant(FALSE)])
        };
        if peer.connection != Term::Constant(NONE) || self.medium(peer.channel) == Medium::Network {
            return peer;
        }
        let Some(at) = path.ops.iter().rposition(is_request) else { return peer };
        peer.connection = path.variable("connection", Sort::NONCE);
        if let Op::Send(Term::Apply(_, fields)) = &mut path.ops[at] {
            fields[2] = peer.connection.clone();
        }
        path.ops.insert(at, Op::Fresh(peer.connection.clone(), self.origin("connection", Sort::NONCE)));
        path.asked.insert(peer).clone()
    }

    fn receive(&mut self, path: &mut Path, name: &Name, from: Option<&Expr>, message: &Expr) -> Lowered<Op> {
        let channel = self.channel(name)?;
        let medium = self.medium(channel);
        if let Some(peer) = path.asked.take_if(|peer| peer.connection == Term::Constant(NONE)) {
            // Its request has left in an earlier step, so a reply can only be told by its sender.
            path.asked = Some(peer).filter(|peer| self.medium(peer.channel) == Medium::Network);
        }
        let agent = match (from, medium) {
            (Some(from), Medium::Network | Medium::Redirect) if usize::from(channel) < 4 => {
                let problem =
                    format!("anyone can send on `{}`, under any name: put the name in the message", name.text);
                return Err(from.span.mistake(problem));
            }
            (Some(from), _) => self.term(path, from, Mode::Checked, self.any_agent())?,
            (None, Medium::Pipe) => path.variable("_", self.any_agent()),
            (None, _) => path.variable("_", Sort::among(self.program.agents | 1 << ATTACKER)),
        };
        let connection = path.variable("connection", Sort::ANY);
        let message = self.term(path, message, Mode::Checked, Sort::ANY)?;
        if medium != Medium::Redirect {
            path.asker = Some(Peer { channel, agent: agent.clone(), connection: connection.clone() });
        }
        let is_authentic = medium == Medium::Pipe || (medium == Medium::Tls && from.is_some());
        Ok(Op::Receive(wire(channel, [agent, Term::Variable(SELF), connection], false, message), is_authentic))
    }

    /// Ends the step before a `recv`, unless nothing in it can be seen or overtaken.
    fn wait(&mut self, path: &mut Path, span: Span) {
        if path.ops.iter().all(|op| matches!(op, Op::Choose(_) | Op::Fresh(..) | Op::Equal(..) | Op::Differ(..))) {
            return;
        }
        let table = push(&mut self.program.tables, Table { name: self.rule.clone(), durable: false, waits: true });
        let mut ended = path.clone();
        // Its fields are filled in once it is known which variables the rest of the rule uses.
        ended.ops.push(Op::Store(Term::Apply(Function::Row(table), Vec::new())));
        self.finish(ended);
        let (stages, rule) = (&mut self.program.stages, self.program.rules.len() - 1);
        let known = stages.iter().position(|stage| stage.span == span);
        path.stage = known.unwrap_or_else(|| push(stages, Stage { rule, span, begins_rule: false }).into());
        (path.resumes, path.ops, path.now) = (Some(table), Vec::new(), None);
    }
}

fn wire(channel: u16, [from, to, connection]: [Term; 3], is_answer: bool, message: Term) -> Term {
    let is_answer = Term::Constant(if is_answer { TRUE } else { FALSE });
    Term::Apply(Function::Wire(channel), vec![from, to, connection, is_answer, message])
}
