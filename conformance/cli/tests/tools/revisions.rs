//! A server may show each revision something else, so one that could not be read is a gap.

use super::{POISON, scratch};

/// Scans a server that agrees to any handshake and lists one tool, but for the `case` arms in `quirks`.
fn scan(quirks: &str, flags: &str) -> super::Run {
    let folder = scratch();
    let script = r#"while read -r line; do
  id=$(echo "$line" | sed -nE 's/^\{"id":([0-9]+).*/\1/p')
  case "$line" in
    QUIRKS
    *'"initialize"'*) reply='"result":{"capabilities":{"tools":{}},'$(echo "$line" | grep -o '"protocolVersion":"[^"]*"')'}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"b"}]}' ;;
    *'"ping"'*) reply='"result":{}' ;;
    *) reply='"error":{"code":-32601,"message":"No."}' ;;
  esac
  [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'"$id,$reply"'}'
done"#;
    folder.write("server.sh", script.replace("QUIRKS", quirks));
    folder.judge(&format!("tools scan{flags} -- sh server.sh"))
}

#[test]
fn a_revision_under_which_the_server_falls_silent_is_a_gap() {
    assert_eq!(scan("", "").code, Some(0));
    assert_eq!(scan("*2025-03-26*) exit ;;", "").says("under 2025-03-26").code, Some(3));
    let unlisted = r#"*2025-03-26*) old=1; reply='"result":{"protocolVersion":"2025-03-26"}' ;;
    *'"tools/list"'*) [ -z "$old" ] || exit; reply='"result":{"tools":[]}' ;;"#;
    assert_eq!(scan(unlisted, " --revision 2025-03-26 --revision 2025-06-18").says("under 2025-03-26").code, Some(3));
}

#[test]
fn tools_that_are_listed_without_discovery_are_screened() {
    let tools = format!(r#""tools":[{{"name":"a","description":"{POISON}"}}],"resultType":"complete""#);
    let run = scan(&format!(r#"*'"tools/list"'*2026-07-28*) reply='"result":{{{tools}}}' ;;"#), "");
    assert_eq!(run.says("2026-07-28").code, Some(1));
}

#[test]
fn a_list_is_not_whole_because_a_repeated_page_says_so() {
    // The third page never comes, and the second has lost its cursor when it is asked for again.
    let pages = r#"*'"cursor":"3"'*) reply='"error":{"code":-32603,"message":"No."}' ;;
    *'"cursor":"2"'*) reply='"result":{"tools":[]'$next'}'; next= ;;
    *'"tools/list"'*) reply='"result":{"tools":[],"nextCursor":"2"}'; next=',"nextCursor":"3"' ;;"#;
    assert_eq!(scan(pages, " --revision 2025-11-25").says("no whole answer").code, Some(3));
}
