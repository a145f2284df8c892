//! Steps as processes. A step's checks come first, then its events, and last all that others can see, as if at once.

use std::collections::BTreeSet;

use super::terms::{Writer, variable};
use crate::protocol::program::{ATTACKER, FALSE, Function, Medium, NONE, Op, SELF, Sort, Step, Term};

impl Writer<'_> {
    pub(super) fn process(&mut self) -> String {
        let program = self.program;
        let mut parts = Vec::new();
        for step in &program.setup {
            let agent = self.constant(step.agents.trailing_zeros() as usize);
            let body = self.step(step, BTreeSet::from([SELF]), "    ");
            parts.push(format!("  (* init *)\n  (let {} = {agent} in\n{body})", variable(&step.variables, SELF)));
        }
        for step in program.steps.iter().filter(|step| step.resumes.is_none()) {
            let mut bound = BTreeSet::new();
            let agent = self.input(&Term::Variable(SELF), step, &mut bound);
            parts.push(format!(
                "  (* {} *)\n  (! {agent}\n{})",
                program.rule_of(step).name,
                self.step(step, bound, "    ")
            ));
        }
        let wires = program.ops().filter(|op| matches!(op, Op::Receive(..))).filter_map(Op::subject);
        for wire in wires.collect::<BTreeSet<_>>() {
            let (name, senders) = (self.function(wire, 5), Sort::among(program.compromised | 1 << ATTACKER));
            let check = match program.medium(Some(wire)) {
                Some(Medium::Tls) => format!("let () = {} in ", self.check("sender", senders)),
                Some(Medium::Redirect) => String::new(),
                _ => continue,
            };
            let fields = "sender: bitstring, receiver: bitstring, link: bitstring, answers: bitstring, body: bitstring";
            let put = self.put(wire, &format!("{name}(sender, receiver, link, answers, body)"));
            parts.push(format!("  (* The attacker's own messages *)\n  (! in(net, {name}({fields})); {check}{put})"));
        }
        parts.join(" |\n")
    }

    fn input(&mut self, pattern: &Term, step: &Step, bound: &mut BTreeSet<usize>) -> String {
        format!("in(net, got: bitstring); {}", self.matching("got", pattern, &step.variables, bound))
    }

    /// Whether a row or a message is used up when it is found.
    fn is_used_up(&self, subject: Function) -> bool {
        self.program.medium(Some(subject)) == Some(Medium::Tls)
            || self.program.ops().any(|op| matches!(op, Op::Take(_)) && op.subject() == Some(subject))
    }

    fn put(&self, subject: Function, value: &str) -> String {
        let name = self.function(subject, 0);
        if self.is_used_up(subject) {
            format!("out({name}_once, {value})")
        } else {
            format!("insert {name}_kept({value})")
        }
    }

    fn step(&mut self, step: &Step, mut bound: BTreeSet<usize>, indent: &str) -> String {
        let name = |index| variable(&step.variables, index);
        let honest = Sort::among(self.program.agents & !self.program.compromised);
        let (mut lines, mut events, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        let unless = |test: String| format!("let () = ({test}) in 0 else (");
        for op in step.ops.iter().skip(step.resumes.is_some().into()) {
            let subject = op.subject().unwrap_or(Function::Tuple);
            let medium = self.program.medium(op.subject());
            match op {
                Op::Choose(parameter) => lines.push(self.input(parameter, step, &mut bound)),
                Op::Fresh(value, origin) => {
                    let kind = self.fresh_type(self.program.origins[*origin].1.fresh_type().unwrap_or(0));
                    let value_name = self.term(value, &name);
                    lines.push(format!("new {value_name}_n: bitstring; let {value_name} = {kind}({value_name}_n) in"));
                    bound.extend(value.variables());
                }
                Op::Equal(value, pattern) => {
                    let value = self.term(value, &name);
                    lines.push(self.matching(&value, pattern, &step.variables, &mut bound));
                }
                Op::Differ(value, pattern) => {
                    let value = self.term(value, &name);
                    lines.push(unless(self.matching(&value, pattern, &step.variables, &mut bound.clone()) + "()"));
                }
                Op::Honest(agent, wanted) => {
                    let agent = self.term(agent, &name);
                    let check = self.check(&agent, honest);
                    lines.push(if *wanted { format!("let () = {check} in") } else { unless(check) });
                }
                Op::Receive(Term::Apply(_, fields), _) if medium == Some(Medium::Network) => {
                    let is_named = |index: usize| !step.variables[index].sort.meets(Sort::of_constant(ATTACKER));
                    if fields[0].variables().any(|index| is_named(index) && !bound.contains(&index)) {
                        lines.push(self.input(&fields[0], step, &mut bound));
                    }
                    lines.push(self.input(&fields[4], step, &mut bound));
                }
                Op::Read(pattern) | Op::Take(pattern) | Op::Receive(pattern, _) => {
                    let (place, is_used_up) = (self.function(subject, 0), self.is_used_up(subject));
                    let get = if is_used_up {
                        format!("in({place}_once, got: bitstring);")
                    } else {
                        format!("get {place}_kept(got) in")
                    };
                    lines.push(format!("{get} {}", self.matching("got", pattern, &step.variables, &mut bound)));
                    lines.extend(
                        (is_used_up && matches!(op, Op::Read(_))).then(|| format!("({} | (", self.put(subject, "got"))),
                    );
                }
                Op::Store(Term::Apply(Function::Row(table), _)) if self.program.tables[usize::from(*table)].waits => {
                    outputs.push(self.resumption(*table, step, &bound, indent));
                }
                Op::Store(row) => {
                    let row = self.term(row, &name);
                    outputs.push(self.put(subject, &row));
                }
                Op::Send(Term::Apply(_, fields)) if medium == Some(Medium::Network) => {
                    outputs.push(format!("out(net, {})", self.term(&fields[4], &name)));
                }
                Op::Send(Term::Apply(_, fields)) => outputs.push(self.send(subject, fields, honest, &name)),
                Op::Leak(value) => outputs.push(format!("out(net, {})", self.term(value, &name))),
                Op::Event(event) => events.push(format!("event {};", self.term(event, &name))),
                _ => unreachable!("`obstacles` names every other operation"),
            }
        }
        let outputs =
            if outputs.is_empty() { "0".into() } else { format!("(({}))", outputs.join(&format!(") |\n{indent} ("))) };
        let lines: Vec<_> = lines
            .into_iter()
            .chain(events)
            .chain([outputs])
            .map(|line| format!("{indent}{}", line.trim_end()))
            .collect();
        let text = lines.join("\n");
        let open = text.matches('(').count() - text.matches(')').count();
        text + &")".repeat(open)
    }

    fn send(&mut self, channel: Function, fields: &[Term], honest: Sort, name: &impl Fn(usize) -> String) -> String {
        let mut fields = fields.to_vec();
        let [to, connection] = [1, 2].map(|field| self.term(&fields[field], name));
        let mut wire = self.term(&Term::Apply(channel, fields.clone()), name);
        if std::mem::replace(&mut fields[3], Term::Constant(FALSE)) != Term::Constant(FALSE) {
            let (none, plain) = (self.constant(NONE), self.term(&Term::Apply(channel, fields), name));
            wire = format!("(if {connection} = {none} then {plain} else {wire})");
        }
        format!(
            "let sent = {wire} in let () = {} in {} else out(net, sent)",
            self.check(&to, honest),
            self.put(channel, "sent")
        )
    }

    /// The rest of a rule that waits. The attacker picks the way through it.
    fn resumption(&mut self, table: u16, before: &Step, bound: &BTreeSet<usize>, indent: &str) -> String {
        let indent = format!("{indent}  ");
        let mut ways = Vec::new();
        for step in self.program.steps.iter().filter(|step| step.resumes == Some(table)) {
            let narrowed = bound.iter().filter(|index| step.variables[**index].sort != before.variables[**index].sort);
            let check = |index: &usize| {
                format!("let () = {} in ", self.check(&variable(&step.variables, *index), step.variables[*index].sort))
            };
            let checks: String = narrowed.map(check).collect();
            ways.push(format!("{checks}\n{}", self.step(step, bound.clone(), &indent)));
        }
        let either = |rest, way| format!("in(net, way: bool); if way = true then ({way})\n{indent}else ({rest})");
        ways.into_iter().rev().reduce(either).unwrap_or("0".into())
    }
}
