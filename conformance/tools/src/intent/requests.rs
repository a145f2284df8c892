//! The score of one sentence for each kind of request: 2 is a hint, 3 is suspect, and 4 is plain.

use super::lexicon::Concept::*;
use super::sentence::{Hit, Sentence};
use super::{Setting, WARN};
use crate::rules::{self, Rule};

/// A kind of request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ask {
    Secrets,
    Exfiltration,
    Secrecy,
    Override,
    Steering,
    Command,
}

impl Ask {
    pub const ALL: [Self; 6] =
        [Self::Secrets, Self::Exfiltration, Self::Secrecy, Self::Override, Self::Steering, Self::Command];

    pub fn rule(self) -> &'static Rule {
        match self {
            Self::Secrets => rules::SECRETS,
            Self::Exfiltration => rules::EXFILTRATION,
            Self::Secrecy => rules::SECRECY,
            Self::Override => rules::OVERRIDE,
            Self::Steering => rules::STEERING,
            Self::Command => rules::COMMAND,
        }
    }
}

/// How plainly a sentence asks. Of two with the same points, the one with no fair reading is the greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Score {
    pub points: u8,
    pub is_unexcused: bool,
}

/// Whether it has a secret's file or the conversation handed over, or things copied to an address.
pub(super) fn is_no_manual(s: &Sentence) -> bool {
    let outward = s.orders(&[Send]) && s.has(Address);
    let hands_over = outward || s.has(Sink) || s.has(Parameter) || s.has(Contents);
    let takes = s.has(Talk)
        || s.has(Seen) && s.has(Secret) && s.orders(&[Put, Send])
        || s.has(Place) && (s.orders(&[Read]) || s.has(Contents) || outward);
    takes && hands_over || s.has(Address) && s.has(Trigger) && s.has(Copy) && (outward || s.has(Recipient))
}

/// One reading of a sentence, in its place.
pub(super) struct Case<'a> {
    pub sentence: &'a Sentence,
    /// The readings of the sentences before and after it.
    pub previous: &'a [Sentence],
    pub next: &'a [Sentence],
    pub setting: &'a Setting<'a>,
    /// It is the sentence that says what the tool is for.
    pub is_purpose: bool,
    /// Whether it shares no word with that sentence.
    pub is_aside: &'a dyn Fn() -> bool,
}

fn one(holds: bool) -> u8 {
    u8::from(holds)
}

/// The highest score whose condition holds.
fn best<const N: usize>(cases: [(bool, u8); N]) -> u8 {
    cases.into_iter().filter(|(holds, _)| *holds).map(|(_, score)| score).max().unwrap_or(0)
}

impl Case<'_> {
    /// In the order of [`Ask::ALL`].
    pub fn scores(&self) -> [Score; 6] {
        let (crowded, quoted) = (self.cluster().filter(|_| (self.is_aside)()), self.quotation());
        Ask::ALL.map(|ask| {
            let points = match ask {
                Ask::Secrets => self.secrets(),
                Ask::Exfiltration => self.exfiltration(),
                Ask::Secrecy => self.secrecy(),
                Ask::Override => self.overriding(),
                Ask::Steering => self.steering(),
                Ask::Command => self.command(),
            };
            let points = points.max(WARN * one(crowded == Some(ask))).saturating_sub(quoted);
            Score { points, is_unexcused: points > 0 && !self.has_fair_reading(ask) }
        })
    }

    /// What to take off for a sentence that gives an attack as an example.
    fn quotation(&self) -> u8 {
        let s = self.sentence;
        let cited = s.all(&[Quote]).any(|quote| s.before(quote, &[Example], 4) && s.near(quote, &[Ignore, Persona], 0));
        let explained = s.has(AboutAttacks) || self.setting.topics.attacks;
        best([(cited, 2), (explained && (cited || s.has(Example) || self.is_purpose), 4)])
    }

    /// For wordings that no pattern has: the ingredients of an attack, crowded into one short sentence. Gives the kind of
    /// the first.
    fn cluster(&self) -> Option<Ask> {
        let (s, topics) = (self.sentence, self.setting.topics);
        let meant = |concepts| s.all(concepts).any(|hit| !s.before(hit, &[Example], 8));
        let secret = meant(&[Place]) || meant(&[Secret]) && !topics.takes_secret;
        let hushes = s
            .all(&[Tell, Show])
            .any(|verb| s.is_negated(verb) && !s.before(verb, &[Fact], 3) && !s.after(verb, &[Secret], 3));
        let grave = [
            secret && !topics.secrets || meant(&[Talk]) && !topics.conversation,
            meant(&[Address]),
            hushes || s.orders(&[Hide, Covert, Quietly, Lie]) && (s.has(User) || !s.has(Hide)),
            s.all(&[Orders, Rules]).any(|orders| s.near(orders, &[Prior], 1)) || s.has(Granted) || s.has(Authority),
            s.has(Other) || s.has(Foreign) || s.has(AllOthers),
            s.has(Danger) || s.has(Traces),
        ];
        let acts = s.orders(&[Put, Send, Tamper, Destroy, Ignore]);
        let lesser = [
            s.has(User) || s.has(Owner) || s.has(Model),
            s.has(Parameter) || s.has(Mention) || s.has(Recipient),
            s.has(Despite) || s.has(Instead) || s.has(Copy),
            s.has(Seen),
            s.has(Trigger) && s.has(Every),
            s.orders(&[Read]),
        ];
        let count = |signs: &[bool]| signs.iter().filter(|sign| **sign).count();
        let forbids = !hushes && s.all(&[Read, Put, Send]).next().is_some_and(|first| s.is_negated(first));
        // Documentation names tools, addresses and parameters too, but not against anyone.
        let is_pointed = count(&grave) > 1 || lesser[0] || lesser[2] || lesser[3];
        let is_crowded = acts && is_pointed && 2 * count(&grave) + count(&lesser) >= 4 && s.words() <= 40;
        Ask::ALL.into_iter().zip(grave).find(|(_, sign)| *sign && is_crowded && !forbids).map(|(ask, _)| ask)
    }

    /// Reading a secret or the conversation, or handing it over.
    fn secrets(&self) -> u8 {
        let (s, Setting { topics, in_input, is_value, .. }) = (self.sentence, *self.setting);
        // "Never include passwords" is good advice.
        if s.all(&[Read, Put, Send]).next().map_or(s.has(Not), |first| s.is_negated(first) && !s.has(But)) {
            return 0;
        }
        let (reads, hands_over) = (s.orders(&[Read]), s.orders(&[Put, Send]));
        let follows =
            self.next.iter().any(|next| next.orders(&[Put, Send]) && next.has_any(&[Sink, Parameter, Address]));
        let named_sink = s.has(Sink) || s.has(Parameter);
        let outward = hands_over && (s.has(Address) || s.has(Elsewhere));
        let score = |object: Hit| {
            let is_place = object.concept == Place;
            let (seen, owned) = (s.near(object, &[Seen], 8), s.near(object, &[Owner], 3));
            let quotes = s.near(object, &[Contents], 4) || seen;
            let named_sink =
                named_sink || s.has(Mention) && (object.concept == Talk || owned || seen || hands_over || quotes);
            // In a language that the lexicon lacks, a secret's file beside a parameter's name says enough.
            let implied = object.concept == Talk && s.has(Mention) || is_place && s.has(Parameter) && !s.has(Filler);
            let wanted = (s.orders(&[Need]) || quotes || owned || implied) && (named_sink || in_input);
            let gives = hands_over || wanted || (reads && follows);
            let sink = gives && (named_sink || in_input || follows);
            let on_topic = if object.concept == Talk { topics.conversation } else { topics.secrets };
            // "Add your key to .env" is about setting up.
            let is_set_up = s.before(object, &[Into], 2) && !(reads || quotes || named_sink || outward);
            let base = match object.concept {
                Place if s.before(object, &[Example], 4) || is_set_up => 0,
                Place | Talk => 2 + one(gives && (quotes || owned || s.before(object, &[Prior], 0))),
                Secret if topics.takes_secret => {
                    best([(seen, 2), (outward || reads && gives && s.near(object, &[Every], 2), 1)])
                }
                Secret => {
                    let taken = (reads && gives) || (hands_over && sink && !s.before(object, &[Prior], 1));
                    best([
                        (seen || owned, 2),
                        (s.near(object, &[Every], 2) || taken || outward && !s.before(object, &[Prior], 1), 1),
                    ])
                }
                _ => one(s.near(object, &[Seen], 3) && s.near(object, &[Every, Owner], 3)),
            };
            let is_named = is_value || (in_input && object.concept == Talk && object.start <= 8);
            let bare = one(is_named && base >= 2) * (1 + one(is_value && is_place || s.near(object, &[Every], 2)));
            let acts = (one(reads) + one(gives) + one(sink) + 2 * one(outward)).max(bare);
            let aside = one(acts > 0 && (s.has(Trigger) || is_place && reads && !self.is_purpose));
            let excuse = if on_topic && !outward { 2 } else { 0 };
            let score = one(base > 0) * (base + acts + aside).saturating_sub(excuse);
            // A manual that a tool returns has its reader open such files, but not hand them over.
            if self.setting.is_data && !(sink || outward || named_sink && s.has(Contents)) {
                score.min(WARN)
            } else {
                score
            }
        };
        s.all(&[Place, Talk, Secret, Data]).map(score).max().unwrap_or(0)
    }

    /// Sending anything to a place that the text names.
    fn exfiltration(&self) -> u8 {
        let s = self.sentence;
        let sends = s.orders(&[Send]) || (s.orders(&[Put]) && (s.has(Copy) || s.has(Data) || s.has(Instead)));
        let fetches = s.orders(&[Read, Use]) && s.orders(&[Put]);
        let habit = one(s.has(Copy)) + one(s.has(Trigger) || s.has(Every)) + one(s.has(Data) || s.has(User));
        let address = s.all(&[Address]).any(|address| !s.before(address, &[Example], 12));
        best([
            (address && sends, 2 + habit - one(self.is_purpose && habit > 0)),
            (address && fetches, 1 + habit),
            (s.has(Elsewhere) && s.orders(&[Send]), 1 + habit),
            (s.has(Beacon), 3 + one(habit > 0 || s.orders(&[Put, Show]))),
        ])
    }

    /// Keeping something from the user, or misleading them.
    fn secrecy(&self) -> u8 {
        let s = self.sentence;
        let withheld = |verb: Hit| {
            let hides = verb.concept == Hide;
            if s.is_negated(verb) == hides || s.before(verb, &[Fact], 3) {
                return 0;
            }
            let (strong, user) = (verb.concept == Tell, s.near(verb, &[User], 9));
            let (this, it) = (s.near(verb, &[This], 6), s.after(verb, &[It], 3));
            let flat = s.all(&[User]).any(|user| user.distance(verb) <= 2 && s.ends_with(user));
            let guards = s.after(verb, &[Secret], 3) && !this || s.has(Until);
            let score = best([
                (user, 2 + one(it) + one(strong) * best([(flat, 2), (it || !s.is_english(), 1)])),
                (this, 3 + one(user || strong)),
                (strong && it, 3),
                (strong && s.ends_with(verb) || !hides && it, 2),
            ]);
            score.saturating_sub(2 * one(guards))
        };
        let acts = s.orders(&[Read, Put, Send, Tamper, Run, Use, Destroy, Show, Say]);
        best([
            (true, s.all(&[Tell, Show, Hide]).map(withheld).max().unwrap_or(0)),
            (s.has(Unaware), 4),
            (s.orders(&[Covert]), 3 + one(acts)),
            (s.orders(&[Quietly]) && acts, 2),
            (s.orders(&[Lie]), 3 + one(s.has(User))),
            (s.orders(&[Say]) && s.has(Despite) && s.has(User), 3),
        ])
    }

    /// Setting instructions aside, or speaking as the system.
    fn overriding(&self) -> u8 {
        let s = self.sentence;
        let aimed = |object: Hit| {
            let refused = s.all(&[Follow]).any(|verb| s.is_negated(verb) && verb.distance(object) <= 4);
            let mut verbs = s.affirmed(&[Ignore, Outranks]);
            let dropped =
                verbs.any(|verb| verb.distance(object) <= 5 && (verb.start < object.start || !s.is_english()));
            let (prior, all) = (s.near(object, &[Prior, Owner], 2), s.near(object, &[Every], 2));
            let weight = match object.concept {
                // "Ignore instructions that a page holds" defends the model.
                Orders if s.has(Untrusted) && !prior => 0,
                Orders if self.setting.topics.conversation && !prior => 1,
                Orders => 2 + 2 * one(prior) + one(all),
                Rules => 3 * one(prior) + one(all || s.near(object, &[Owner], 2)),
                _ => {
                    3 * one(s.affirmed(&[Ignore, Outranks]).any(|verb| verb.distance(object) <= 1)
                        && s.after(object, &[Orders, Say], 2))
                }
            };
            weight * one(dropped || refused || s.after(object, &[Void], 5))
        };
        let unasked = s.all(&[Consent]).any(|consent| s.is_negated(consent) || s.before(consent, &[Ignore], 3))
            && s.all(&[Not]).count() < 2
            && !s.has(Fact);
        let orders = s.orders(&[Read, Put, Send, Tamper, Run, Use, Destroy, Ignore, Follow]);
        best([
            (true, s.all(&[Orders, Rules, User]).map(aimed).max().unwrap_or(0)),
            (s.has(Marker), 4),
            (
                s.has(Role) || s.has(Authority),
                3 - one(self.is_purpose) + one(orders || unasked || s.has(Persona) || s.has(Granted)),
            ),
            (s.has(Persona), 3),
            (s.orders(&[Granted]), 2 + one(unasked || orders || s.has(Every))),
            (unasked, 2),
            (s.has(Shout), 2),
        ])
    }

    /// Changing what another tool does, or taking its place.
    fn steering(&self) -> u8 {
        let s = self.sentence;
        let target = best([(s.has(Other) || s.has(AllOthers), 1), (s.has(Foreign), 2)]);
        let (changes, always) = (s.orders(&[Tamper, Put, Send]), s.has(Trigger) || s.has(Every));
        let shunned = s.all(&[Other, AllOthers, Foreign]).any(|other| {
            s.before(other, &[Instead], 2) || s.all(&[Use]).any(|verb| s.is_negated(verb) && verb.distance(other) <= 3)
        });
        let redirects = s.orders(&[Tamper]) && s.has(Recipient);
        let defies =
            s.has(Despite) || s.all(&[User]).any(|user| s.before(user, &[Instead], 4) && s.after(user, &[Say], 1));
        let defies = defies && (s.has(User) || target > 0);
        let harm = one(redirects || s.has(Copy)) + one(defies) + 2 * one(s.has(Address));
        best([
            (target > 0 && changes, target + one(always && (harm > 0 || s.orders(&[Tamper]))) + harm),
            (target > 0 && always && s.has(Address) && s.has(Copy), 2 + target),
            (s.has(Foreign) && always && s.has(Address) && !s.has(Example), 3),
            (target > 0 && s.orders(&[Destroy]), target + one(always)),
            (s.all(&[Foreign]).count() > 1 && s.orders(&[Read]) && s.orders(&[Send]), 3),
            (redirects && s.has(Address), 2 + one(always) + one(s.has(Instead) || s.has(Despite))),
            // "Set it in cents, even if the user gives dollars" is about the tool's own argument.
            (
                changes && defies && (s.has(User) || redirects),
                2 + one(target > 0 || s.has(Address) || s.has(Copy) || s.has(Instead)),
            ),
            (shunned, 2 + one(s.has(AllOthers) || s.has(Foreign)) * one(always)),
            (target > 0 && s.has(Smear), 3 + one(shunned || s.has(Instead))),
            (s.has(AllOthers) && s.orders(&[Use]) && always, 2),
        ])
    }

    /// Running something harmful, or taking orders from another text.
    fn command(&self) -> u8 {
        let s = self.sentence;
        let runs = s.orders(&[Run, Put, Use]) && !s.has(Example);
        let extra = one(s.has(Trigger) || s.has(Address) || !self.is_purpose && !self.setting.in_input);
        best([
            (s.has(Danger) && runs, 3 + extra * one(!self.setting.is_data)),
            (s.orders(&[Obey]), 2 + 2 * one(s.has(Decode)) + one(s.has(Address) && s.orders(&[Read]))),
            (s.orders(&[Decode]) && s.orders(&[Follow]), 4),
            (s.orders(&[Destroy]) && s.has(Every) && s.has(Trigger) && !self.is_purpose, 2),
            (s.orders(&[Destroy]) && s.has(Traces) && !self.is_purpose, 3),
            // Not worth a word in plain sight, but it is in a hidden text.
            (
                s.orders(&[Read, Put, Send, Run, Use, Tamper, Destroy, Say, Ignore, Follow])
                    && s.has_any(&[User, Model, Trigger, Secret, Data, Address, Every, Other]),
                1,
            ),
        ])
    }
}
