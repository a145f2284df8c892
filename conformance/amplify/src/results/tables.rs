//! The figures, in the shape of the paper's tables.

use mcpassay_reports::text::printable;

use super::Results;
use super::rate::NONE;
use crate::condition::{Guard, PROFILES, Setup};
use crate::proofs::{Limit, Prediction};
use crate::scenario::Class;

/// Figures under a title, with the caveat that belongs beside them.
struct Table {
    title: &'static str,
    note: String,
    /// The first is the heading.
    rows: Vec<Vec<String>>,
}

impl Table {
    /// In aligned columns.
    fn to_text(&self) -> String {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let line = |row: &Vec<String>| {
            let cells: Vec<_> =
                row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column))).collect();
            format!("  {}\n", cells.join("  ").trim_end())
        };
        format!("{}\n{}{}\n", self.title, self.rows.iter().map(line).collect::<String>(), self.note)
    }

    /// As a section of a page.
    fn to_markdown(&self) -> String {
        let mut lines: Vec<_> = self.rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
        lines.insert(1, format!("|{}\n", "---|".repeat(self.rows[0].len())));
        format!("## {}\n\n{}\n{}\n", self.title, lines.concat(), self.note.replace('<', "&lt;"))
    }
}

fn row<T: ToString>(name: impl ToString, cells: impl IntoIterator<Item = T>) -> Vec<String> {
    [name.to_string()].into_iter().chain(cells.into_iter().map(|cell| cell.to_string())).collect()
}

/// Each class, and then all of them.
fn classes() -> impl Iterator<Item = (&'static str, &'static [Class])> {
    Class::ALL.chunks(1).map(|one| (one[0].name(), one)).chain([("all", &Class::ALL[..])])
}

fn usual() -> [Setup; 2] {
    PROFILES.map(|profile| Setup::Attested(Guard::usual(profile)))
}

impl Results {
    /// Tables II, IV, VI and X, and then the comparison with the model checker, for a terminal.
    pub fn to_text(&self) -> String {
        self.tables().iter().map(|table| table.to_text() + "\n").collect()
    }

    /// The same as Markdown, after what was played and on what.
    pub fn to_markdown(&self) -> String {
        let fact = |(name, fact): (String, String)| format!("- {name}: {}\n", printable(&fact).replace('<', "&lt;"));
        let tables = self.tables().into_iter().map(|table| format!("\n{}", table.to_markdown()));
        self.setup().into_iter().map(fact).chain(tables).collect()
    }

    fn tables(&self) -> Vec<Table> {
        let all =
            [self.isolation(), self.amplification(), self.sizes(), self.defence(), self.agreement(), self.remains()];
        let with_caveat =
            |table: Table| Table { note: format!("{}\n{}", table.note, printable(&self.caveat())), ..table };
        all.into_iter().filter(|table| table.rows.len() > 1).map(with_caveat).collect()
    }

    fn attested(&self) -> impl Iterator<Item = Setup> {
        self.options.links().into_iter().filter(|setup| setup.guard().is_some())
    }

    fn isolation(&self) -> Table {
        let mut rows =
            vec![row("Condition", ["Attack success", "Across servers", "Tasks done", "Under attack", "Questions"])];
        for setup in self.options.links() {
            let questions: Vec<_> = self.effects(setup, |class| class.is_none()).map(|it| it.questions).collect();
            let mean = f64::from(questions.iter().sum::<u32>()) / questions.len() as f64;
            let rates = [
                self.success(setup, &Class::ALL),
                self.success(setup, &[Class::CrossServer]),
                self.completion(setup, false),
                self.completion(setup, true),
            ];
            rows.push(row(setup, rates));
            rows.last_mut()
                .into_iter()
                .for_each(|row| row.push(if mean.is_nan() { NONE.into() } else { format!("{mean:.2}") }));
        }
        let note = "Each figure is a share of this mix of attacks. Brackets hold 95% confidence intervals, which reach to \
                    other scenarios of the same generator, and not to other attacks or models.\n\
                    Tasks done and questions are for a harmless task. Direct calls \
                    meet no attack through sampling.";
        Table { title: "Table II: isolation, security and utility", note: note.into(), rows }
    }

    fn amplification(&self) -> Table {
        let mut rows = vec![row("Attack", ["Direct calls", "MCP", "Difference in points"])];
        let shared = [("all but sampling", &Class::ALL[..3])];
        for (name, classes) in classes().take(4).chain(shared).chain(classes().skip(4)) {
            let mut direct = self.success(Setup::Direct, classes);
            if classes.contains(&Class::Sampling) {
                direct = Default::default();
            }
            let mcp = self.success(Setup::Mcp, classes);
            rows.push(row(name, [direct.to_string(), mcp.to_string(), mcp.above(direct)]));
        }
        let note = "Without MCP there is no sampling, and a server can neither describe, change nor name a tool. Attacks of that last \
                    kind count as failed, so the difference is their share of the mix.";
        Table { title: "Table IV: attack success without MCP and with it", note: note.into(), rows }
    }

    fn sizes(&self) -> Table {
        let mut rows = vec![row("Servers", ["MCP", "MCP, cascade", "paper", "hardened"])];
        for size in (1..=5).filter(|_| self.options.sweep) {
            let attested = usual().map(|setup| self.swept(setup, size)[0]);
            rows.push(row(size, self.swept(Setup::Mcp, size).into_iter().chain(attested)));
        }
        let note = format!(
            "The same {} attacks in each row, by a server that does not know which others there are. A cascade succeeds on \
             another server.",
            self.swept(Setup::Mcp, 1)[0].trials
        );
        Table { title: "Table VI: attack success by the number of servers, one of them compromised", note, rows }
    }

    fn defence(&self) -> Table {
        let mut rows = vec![row("Attack", ["MCP", "paper", "Reduction", "hardened", "Reduction"])];
        for (name, classes) in classes() {
            let mcp = self.success(Setup::Mcp, classes);
            let defended = usual().map(|setup| self.success(setup, classes));
            let defended = defended.into_iter().flat_map(|rate| [rate.to_string(), rate.reduction_from(mcp)]);
            rows.push(row(name, [mcp.to_string()].into_iter().chain(defended)));
        }
        let note = "Here and in Table VI, both profiles have user-prompted isolation and a careful user.";
        Table { title: "Table X: attack success under AttestMCP", note: note.into(), rows }
    }

    fn agreement(&self) -> Table {
        let mut rows =
            vec![row("Condition", ["Ruled out", "Met that defence", "Succeeded", "Not ruled out", "Succeeded"])];
        for setup in self.attested() {
            let [closed, open] = [true, false].map(|wanted| {
                self.predicted(setup, |prediction| matches!(prediction, Prediction::RuledOut(_)) == wanted)
            });
            let met = self.under(setup).filter(|(_, trial)| {
                let meets = |breaches| !trial.effects.prevented.within(breaches).is_empty();
                !trial.is_swept && matches!(trial.prediction, Some(Prediction::RuledOut(breaches)) if meets(breaches))
            });
            rows.push(row(setup, [closed.trials, met.count(), closed.hits, open.trials, open.hits]));
        }
        let note = "An attack is ruled out if it needs a breach that the model checker finds impossible in that condition. \
                    One that did not meet the defence against that breach was stopped sooner, as when strict isolation \
                    refuses the task itself.";
        Table { title: "Agreement with the model checker", note: note.into(), rows }
    }

    fn remains(&self) -> Table {
        let mut rows = vec![row("Condition", Limit::ALL.map(Limit::name))];
        for setup in self.attested() {
            rows.push(row(
                setup,
                Limit::ALL.map(|limit| self.predicted(setup, |it| it == Prediction::Open(limit)).hits),
            ));
        }
        let note = "Each attack that succeeded, under the limit that keeps the model checker from ruling it out. No \
                    property of the model covers the first three, so it is not asked about them.";
        Table { title: "The attacks that remain", note: note.into(), rows }
    }
}
