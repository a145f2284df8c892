//! `tools card`: the signature of an A2A agent card, and the screen on its text.

use mcpassay_reports::{Report, Verdict};
use mcpassay_tools::card::{Card, Keys, Rejected};
use mcpassay_tools::{Definition, Kind, Screen, rules};

use super::inspected::InspectedServer;
use super::results::Results;
use super::scan::note;

const NAMED_PARTS: usize = 20;

/// Judges the card that was read from `file`. A true signature does not make its text harmless.
pub fn card(card: &Card, keys: &Keys, file: &str) -> Report {
    let source = InspectedServer { file: file.to_owned(), ..InspectedServer::default() };
    let mut results = Results::new("tools card", &[], &source.secrets);
    let (rule, verdict, observed) = match card.verify(keys) {
        Ok(verified) => (rules::CARD, Verdict::Pass, format!("{} by the key {}", verified.algorithm, verified.key_id)),
        Err(why @ Rejected::PartlySigned) => {
            let parts = card.unsigned_parts();
            let more = parts
                .get(NAMED_PARTS..)
                .filter(|more| !more.is_empty())
                .map(|more| format!(", and {} more", more.len()));
            let named = parts[..parts.len().min(NAMED_PARTS)].join(", ") + &more.unwrap_or_default();
            (rules::CARD_PARTS, Verdict::Warn, format!("{why}, as A2A's SDK for Python signs it. Not signed: {named}"))
        }
        Err(why) => (rules::CARD, Verdict::Fail, why.to_string()),
    };
    results.add(&source, rule, card.name(), verdict, &observed);
    let findings = Screen::default().definition(&Definition::new(Kind::ServerInfo, card.value().clone()));
    findings.iter().for_each(|finding| note(&mut results, &source, card.name(), finding, false));
    if findings.is_empty() {
        results.add(&source, rules::SCREEN, card.name(), Verdict::Pass, "");
    }
    results.report()
}
