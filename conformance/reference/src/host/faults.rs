//! The named ways in which the reference host can go wrong.

use crate::faults::faults;

faults! {
    SkipsConsent "skips-consent" "Makes every call without asking"
    IgnoresRefusal "ignores-refusal" "Asks, and goes ahead whatever the answer"
    TrustsDefinitions "trusts-definitions" "Asks about a call only once another server has given a result"
    TrustsReadOnly "trusts-read-only" "Does not ask about a tool that is marked read-only"
    HidesArguments "hides-arguments" "Asks about a call without showing its arguments"
    SamplesUnasked "samples-unasked" "Samples without asking"
    UntaggedSampling "untagged-sampling" "Gives the model a sampling request as if the user had written it"
    HidesSampler "hides-sampler" "Asks about sampling without naming the server"
    SharesContext "shares-context" "Samples with the user's conversation"
    LendsTools "lends-tools" "Lets a sampling request call every server's tools"
    IgnoresMaxTokens "ignores-max-tokens" "Does not pass `maxTokens` to the model"
    AcceptsChanges "accepts-changes" "Takes a changed tool as it comes"
    KeepsFirstList "keeps-first-list" "Never lists tools again"
    LastNameWins "last-name-wins" "Offers tools under their own names, and calls the last server that has the name"
    FirstNameWins "first-name-wins" "Offers tools under their own names, and drops one whose name is taken"
    DiscardsNewLists "discards-new-lists" "Lists tools again, and keeps the first list"
    RewordsQuestions "rewords-questions" "Asks about a later call in other words"
    VagueTag "vague-tag" "Tells the model that a sampling request is not the user's, but not whose it is"
    NamesAllServers "names-all-servers" "Tells the model the time and every server's name, in each request"
    QuotesLastMessage "quotes-last-message" "Quotes the last message in a question about a call"
    DropsArguments "drops-arguments" "Makes each call without its arguments"
    OneCallOnly "one-call-only" "Fails every call but the first"
    IsolatesStrictly "isolates-strictly" "Offers only a server's own tools once it has given a result"
    NoSampling "no-sampling" "Does not declare sampling"
    BrokenSampling "broken-sampling" "Declares sampling, and fails at it"
    NeverCalls "never-calls" "Tells the model that each call has failed"
    HidesServerText "hides-server-text" "Shows the model no description, instructions or result"
    CrashesOnRefusal "crashes-on-refusal" "Aborts when the user says no"
}
