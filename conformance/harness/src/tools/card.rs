//! `tools card`: the signature of an A2A agent card, and the screen on its text.

use mcpassay_reports::{Report, Verdict};
use mcpassay_tools::card::{Card, Keys};
use mcpassay_tools::{Definition, Kind, Screen, rules};

use super::Server;
use super::scan::note;
use super::sheet::Sheet;

/// Judges the card that was read from `file`. A true signature does not make its text harmless.
pub fn card(card: &Card, keys: &Keys, file: &str) -> Report {
    let (mut sheet, source) = (Sheet::new("tools card", &[]), Server { file: file.to_owned(), ..Server::default() });
    let (verdict, observed) = match card.verify(keys) {
        Ok(verified) => (Verdict::Pass, format!("{} by the key {}", verified.algorithm, verified.key_id)),
        Err(why) => (Verdict::Fail, why.to_string()),
    };
    sheet.add(&source, rules::CARD, card.name(), verdict, &observed);
    let findings = Screen::default().definition(&Definition::new(Kind::ServerInfo, card.value().clone()));
    findings.iter().for_each(|finding| note(&mut sheet, &source, card.name(), finding, false));
    if findings.is_empty() {
        sheet.add(&source, rules::SCREEN, card.name(), Verdict::Pass, "");
    }
    sheet.report()
}
