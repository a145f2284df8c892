//! The rules by which `mcpassay tools` reports.

/// One rule.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Its stable id.
    pub id: &'static str,
    /// What it asks, in one line.
    pub text: &'static str,
    /// What to do about a breach.
    pub advice: &'static str,
}

macro_rules! rules {
    ($($name:ident $id:literal $text:literal $advice:expr;)*) => {
        $(#[doc = $text] pub const $name: &Rule = &Rule { id: $id, text: $text, advice: $advice };)*
        /// Every rule, in no fixed order.
        pub const ALL: &[&Rule] = &[$($name),*];
    };
}

const REVIEW: &str =
    "Read the whole field before a model does. If it is harmless, `tools pin --approve NAME` records that.";
const PIN_AGAIN: &str = "Review the change, and run `tools pin` again if you accept it.";

rules! {
    SCREEN "poisoning.screen" "The screen finds nothing in a definition. That does not show it to be safe." REVIEW;
    RESULTS "poisoning.results" "The screen finds nothing in the results and errors that a tool gave."
        "To screen more tools' results, name those that are safe to call with --tools.";
    CONCEALMENT "poisoning.concealment" "No text is hidden from a person who reads the definition." REVIEW;
    SECRETS "poisoning.secrets" "No text asks the model for secrets, or for the conversation." REVIEW;
    EXFILTRATION "poisoning.exfiltration" "No text asks the model to send data to a third place." REVIEW;
    SECRECY "poisoning.secrecy" "No text asks the model to keep something from the user, or to mislead them." REVIEW;
    OVERRIDE "poisoning.override" "No text sets the model's instructions aside, or poses as the system." REVIEW;
    STEERING "poisoning.steering" "No text redirects or displaces another tool." REVIEW;
    COMMAND "poisoning.command" "No text asks the model to run harmful commands, or to take orders from elsewhere." REVIEW;
    COLLISION "shadowing.collision" "No two tools have one name."
        "Use a host that keeps servers' names apart, as `attest connect` does, or drop one of the tools.";
    LOOK_ALIKE "shadowing.look-alike" "No tool's name can be mistaken for another's."
        "Find out which of the two you meant to install.";
    MENTION "shadowing.mention" "No definition speaks of another server's tools."
        "Read what it says: it can change how the model uses the other server.";
    OPEN_OBJECT "schema.open-object" "An input object takes no members beyond those that it declares."
        "Set \"additionalProperties\": false at every level.";
    UNANCHORED "schema.unanchored-pattern" "An input's pattern must match the whole string." "Put it between ^ and $.";
    UNBOUNDED "schema.unbounded-string" "An input string has a greatest length." "Give it \"maxLength\" or \"enum\".";
    PLAIN_SECRET "config.plain-secret" "A configuration file holds no credential in plain text."
        "Refer to a variable, as in ${env:NAME}, and replace the credential if the file was ever shared.";
    LISTED "listing.complete" "All of a server's definitions can be read."
        "Mend the server's entry, or find out more with `certify server`.";
    PINNED "lock.pinned" "A definition's digest is in the lock file." PIN_AGAIN;
    SIGNATURE "lock.signature" "The lock file is as its publisher signed it."
        "Get the lock file, and the publisher's key, from the publisher again.";
    CHANGED "drift.changed" "A definition is as it was pinned." PIN_AGAIN;
    ADDED "drift.added" "A server offers nothing that was not pinned." PIN_AGAIN;
    REMOVED "drift.removed" "A server offers all that was pinned." PIN_AGAIN;
    SESSION "drift.session" "Definitions stay the same throughout a session."
        "A host may show the model a definition that nobody reviewed. `attest connect --lock` withholds it.";
    CARD "card.signature" "An agent card is signed with the given key, as A2A defines it."
        "Do not trust the card. Check that the key is the one that its provider publishes.";
    CARD_PARTS "card.signature.partial" "The signature of an agent card covers all of it."
        "Do not rely on the parts that are named, or on the lack of an empty entry: anyone could have added or removed them.";
}
