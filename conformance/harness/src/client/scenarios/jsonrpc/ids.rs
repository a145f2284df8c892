//! Scenarios for a client in which our requests have every kind of id.
//!
//! A covering array makes every two of these meet: the method, the kind of id,
//! and the occasion, which is one of the client's requests, a later page, its own stream, or a new session.

use crate::client::scenarios::prelude::*;
use crate::run::covering::pairwise;

const FIRST_ID: u64 = 900_001;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Id {
    Ordinary,
    Text,
    Digits,
    Negative,
    Greatest,
    Zero,
    Empty,
    /// That of the client's own request.
    Shared,
}

const IDS: [Id; 8] = [Id::Ordinary, Id::Text, Id::Digits, Id::Negative, Id::Greatest, Id::Zero, Id::Empty, Id::Shared];

impl Id {
    /// One that differs for each `number`, if the kind has more than one.
    fn value(self, number: u64) -> Value {
        match self {
            Self::Ordinary => json!(FIRST_ID + number),
            Self::Text => json!(format!("naïve \"id\" {number}")),
            Self::Digits => json!((777 + number).to_string()),
            Self::Negative => json!(-1 - number as i64),
            Self::Greatest => json!((1_u64 << 53) - 1 - number),
            Self::Zero => json!(0),
            Self::Empty => json!(""),
            Self::Shared => THEIR_ID.into(),
        }
    }

    /// No id is used twice in a session, so these come once in a run.
    fn is_single(self) -> bool {
        matches!(self, Self::Zero | Self::Empty | Self::Shared)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion<'a> {
    During(&'a str),
    /// During the request for the second page of this list.
    SecondPage(&'a str),
    /// On the client's own stream, during its work.
    Aside,
    /// During its last request, once that has been made again in a new session.
    Renewed,
}

/// The numbers of a method, a kind of id and an occasion.
type Row = [usize; 3];

struct Dimensions<'a> {
    methods: Vec<(String, Value)>,
    occasions: Vec<Occasion<'a>>,
}

pub(crate) fn add(plan: &mut Plan) {
    let routine = &plan.peer.routine;
    let mut methods = vec![("ping".to_owned(), Value::Null), (format!("{ABSENT}/method"), json!({}))];
    // A person would have to answer each of these.
    for (method, params) in declared_features(plan).into_iter().filter(|_| !routine.by_hand) {
        if params.get("url").is_none() && params.get("tools").is_none() {
            methods.push((method.into(), params));
        }
    }
    let mut occasions: Vec<Occasion> = plan.later.iter().map(|method| Occasion::During(method)).collect();
    occasions.extend(
        routine.listens.then_some(Occasion::Aside).into_iter().chain(routine.renews.then_some(Occasion::Renewed)),
    );
    occasions.extend(routine.pages_through.iter().map(|list| Occasion::SecondPage(list)));
    let mut runs: Vec<Vec<Row>> = vec![Vec::new()];
    for row in pairwise([methods.len(), IDS.len(), occasions.len()], |_| true) {
        let is_free = |run: &&mut Vec<Row>| !IDS[row[1]].is_single() || run.iter().all(|other| other[1] != row[1]);
        match runs.iter_mut().find(is_free) {
            Some(run) => run.push(row),
            None => runs.push(vec![row]),
        }
    }
    let dimensions = Dimensions { methods, occasions };
    for (index, run) in runs.iter().enumerate() {
        match ["ids", "ids.shared"].get(index) {
            Some(name) => plan.add(dimensions.script(plan, (*name).into(), run)),
            None => plan.more.push((1, dimensions.script(plan, format!("ids.{}", index + 1), run))),
        }
    }
}

impl Dimensions<'_> {
    fn script(&self, plan: &Plan, name: String, run: &[Row]) -> Script {
        let mut numbers = 0..;
        let mut acts = |occasion: Occasion| {
            let rows = || run.iter().filter(move |row| self.occasions[row[2]] == occasion);
            // The same request with an ordinary id comes first, so that a silence can be put down to the id.
            let controls = (0..self.methods.len()).filter(|&method| rows().any(|row| row[0] == method));
            let odd = rows().map(|row| (row[0], IDS[row[1]])).filter(|(_, id)| *id != Id::Ordinary);
            let mut acts = Vec::new();
            for round in [controls.map(|method| (method, Id::Ordinary)).collect::<Vec<_>>(), odd.collect()] {
                for ((method, id), number) in round.into_iter().zip(&mut numbers) {
                    let message = self.request(method, id, number);
                    acts.push(if occasion == Occasion::Aside { SendAside(message) } else { Send(message) });
                }
                acts.push(Await);
            }
            acts
        };
        let renews = run.iter().any(|row| self.occasions[row[2]] == Occasion::Renewed);
        plan.before_each(&name, |method, is_second_page| {
            let here = self.occasions.iter().copied().filter(|occasion| match *occasion {
                Occasion::During(during) => during == method && !is_second_page,
                Occasion::SecondPage(list) => list == method && is_second_page,
                Occasion::Aside => method == plan.work && !is_second_page,
                Occasion::Renewed => renews && plan.later.last() == Some(&method) && !is_second_page,
            });
            let expiry = here.clone().any(|occasion| occasion == Occasion::Renewed).then_some(Expire);
            expiry.into_iter().chain(here.flat_map(&mut acts)).collect()
        })
    }

    /// A request for a feature asks for progress too, under a token of the same kind as its id.
    fn request(&self, method: usize, id: Id, number: u64) -> Value {
        let (method, mut params) = self.methods[method].clone();
        if params.is_object() && !method.contains(ABSENT) && id != Id::Shared {
            params["_meta"] = json!({"progressToken": id.value(number)});
        }
        request(id.value(number), &method, params)
    }
}
