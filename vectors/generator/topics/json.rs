//! Reading JSON, and its canonical form. Every output here is written out, not computed.

use serde_json::json;

use crate::parts::hex;
use crate::topic::Class::*;
use crate::topic::Topic;

/// A name, a text, its canonical form, and a comment.
const CANONICAL: &[(&str, &str, &str, &str)] = &[
    ("white-space", " {\t\"a\" :\r\n[ 1 , { } , [ ] ] } ", r#"{"a":[1,{},[]]}"#, "White space is dropped."),
    ("literals", "[true,false,null]", "[true,false,null]", "Literals stay."),
    ("bare-string", r#""a""#, r#""a""#, "Any value is a text."),
    (
        "nested-order",
        r#"{"b":{"z":1,"y":2},"a":[3,1]}"#,
        r#"{"a":[3,1],"b":{"y":2,"z":1}}"#,
        "Names sort; arrays don't.",
    ),
    ("digits-as-text", r#"{"2":0,"10":0,"1":0}"#, r#"{"1":0,"10":0,"2":0}"#, "Names are not sorted as numbers."),
    ("case-order", r#"{"a":0,"B":0,"":0}"#, r#"{"":0,"B":0,"a":0}"#, "No locale takes part in sorting."),
    ("prefix-order", r#"{"a b":0,"a!":0,"a":0}"#, r#"{"a":0,"a b":0,"a!":0}"#, "The closing quote is not sorted."),
    ("escape-order", r#"{"A":0,"\n":0}"#, r#"{"\n":0,"A":0}"#, "Names are sorted before they are escaped."),
    ("utf16-order", r#"{"\ufb33":0,"\ud83d\ude00":0}"#, "{\"\u{1f600}\":0,\"\u{fb33}\":0}", "UTF-16 order, not UTF-8."),
    ("short-escapes", r#""\u0008\u0009\u000a\u000c\u000d\u0022\u005c""#, r#""\b\t\n\f\r\"\\""#, "Seven short escapes."),
    ("controls", r#""\u0000\u000B\u001F""#, r#""\u0000\u000b\u001f""#, "Other controls are in lower-case hex."),
    ("no-more-escapes", r#""\/\u0020\u007f\u2028\u003c""#, "\"/ \u{7f}\u{2028}<\"", "Nothing else is escaped."),
    ("not-normalised", r#"{"\u00e9":0,"e\u0301":0}"#, "{\"e\u{301}\":0,\"\u{e9}\":0}", "Unicode is not normalised."),
    ("noncharacter", r#""\uffff""#, "\"\u{ffff}\"", "A noncharacter is still a character."),
    ("same-name-apart", r#"[{"a":{"a":1}},{"a":2}]"#, r#"[{"a":{"a":1}},{"a":2}]"#, "Other objects may reuse a name."),
    ("proto", r#"{"__proto__":{"a":1}}"#, r#"{"__proto__":{"a":1}}"#, "No name is special."),
    ("digits-in-string", r#"["\"9007199254740993",1e20]"#, r#"["\"9007199254740993",100000000000000000000]"#, "Text."),
];

/// A name, a number and its canonical form. Several are from appendix B of RFC 8785.
const NUMBERS: &[(&str, &str, &str)] = &[
    ("minus-zero", "-0", "0"),
    ("minus-zero-fraction", "-0.0", "0"),
    ("whole-fraction", "7.0", "7"),
    ("whole-exponent", "70E-1", "7"),
    ("smallest", "4.9e-324", "5e-324"),
    ("underflow", "1e-400", "0"),
    ("largest", "1.7976931348623157e308", "1.7976931348623157e+308"),
    ("last-plain-large", "9.999999999999999e20", "999999999999999900000"),
    ("first-exponent-large", "1e21", "1e+21"),
    ("last-plain-small", "1e-6", "0.000001"),
    ("first-exponent-small", "0.0000009999999999999997", "9.999999999999997e-7"),
    ("ten-to-23", "1e23", "1e+23"),
    ("shortest-digits", "333333333.33333329", "333333333.3333333"),
    ("round-to-even", "1424953923781206.25", "1424953923781206.2"),
    ("largest-safe", "9007199254740991", "9007199254740991"),
    ("two-to-53", "9007199254740992", "9007199254740992"),
    ("minus-two-to-53", "-9007199254740992", "-9007199254740992"),
    ("rounded-fraction", "9007199254740993.0", "9007199254740992"),
    ("two-to-60-as-spelled", "1152921504606847000", "1152921504606847000"),
    ("two-to-68-as-spelled", "295147905179352830000", "295147905179352830000"),
];

/// A name, an integer that would share its MAC with another, and a comment.
const AMBIGUOUS: &[(&str, &str, &str)] = &[
    ("two-to-53-plus-1", "9007199254740993", "The first integer that a double cannot hold."),
    ("minus-two-to-53-minus-1", "-9007199254740993", "The same, below zero."),
    ("two-to-60-exact", "1152921504606846976", "A double holds it, but RFC 8785 spells it otherwise."),
    ("largest-u64", "18446744073709551615", "The last that fits 64 bits."),
    ("beyond-u64", "100000000000000000001", "Some parsers make this a double at once."),
    ("ten-to-21", "1000000000000000000000", "RFC 8785 spells it with an exponent."),
    ("after-a-backslash", r#"{"a\\":[9007199254740993]}"#, "It follows a string that ends in a backslash."),
];

const MALFORMED: &[(&str, &str, &str)] = &[
    ("empty", "", "No value."),
    ("two-values", "{} {}", "Something follows the value."),
    ("truncated", r#"{"a":[1"#, "The value does not end."),
    ("byte-order-mark", "\u{feff}{}", "A byte order mark."),
    ("form-feed", "\u{c}{}", "A form feed is not white space."),
    ("duplicate", r#"{"a":1,"a":2}"#, "Parsers differ on which member wins."),
    ("duplicate-equal", r#"{"a":1,"a":1}"#, "Equal values are no excuse."),
    ("duplicate-escaped", r#"{"a":1,"\u0061":2}"#, "The names are equal once unescaped."),
    ("duplicate-nested", r#"[{"b":{"a":1,"c":0,"a":2}}]"#, "The duplicate is deep inside."),
    ("lone-high-surrogate", r#""\ud800""#, "Half a pair."),
    ("lone-low-surrogate", r#"{"\udc00":1}"#, "Half a pair, in a name."),
    ("reversed-surrogates", r#""\ude00\ud83d""#, "A pair in the wrong order."),
    ("raw-control", "\"a\tb\"", "A tab that is not escaped."),
    ("unknown-escape", r#""\x41""#, "JSON has no such escape."),
    ("trailing-comma", "[1,]", "A comma with nothing after it."),
    ("comment", "[1/**/]", "JSON has no comments."),
    ("single-quotes", "['a']", "JSON has no single quotes."),
    ("nan", "[NaN]", "Some parsers take NaN."),
    ("infinity", "[-Infinity]", "Some parsers take Infinity."),
    ("overflow", "1.8e308", "Just beyond the largest double."),
    ("leading-zero", "01", "A leading zero."),
    ("leading-plus", "+1", "A leading plus."),
    ("bare-point", "1.", "No digit after the point."),
    ("other-digits", "1\u{661}", "A digit that is not ASCII."),
];

const NOT_UTF8: &[(&str, &[u8], &str)] = &[
    ("latin-1", b"\"\xe9\"", "Latin-1."),
    ("overlong", b"\"\xc0\xaf\"", "An overlong form of the slash."),
    ("encoded-surrogate", b"\"\xed\xa0\x80\"", "A surrogate in three bytes."),
    ("beyond-unicode", b"\"\xf4\x90\x80\x80\"", "One past the last code point."),
    ("utf-16", b"\xff\xfe{\0}\0", "UTF-16, which some parsers detect."),
];

pub fn topic() -> Topic {
    let mut topic = Topic::new("json");
    let refused = || json!({"refused": "malformed-json"});
    for &(name, text, canonical, comment) in CANONICAL {
        topic.add(
            (name, 101, WrongBytes, comment),
            "canonical",
            json!({"text": text}),
            json!({"canonical": canonical}),
        );
    }
    for &(name, text, canonical) in NUMBERS {
        let about = (name, 102, WrongBytes, &*format!("{text} is written {canonical}."));
        topic.add(about, "canonical", json!({"text": text}), json!({"canonical": canonical}));
    }
    for (requirement, table) in [(102, AMBIGUOUS), (101, MALFORMED)] {
        for &(name, text, comment) in table {
            topic.add((name, requirement, ParserDifferential, comment), "canonical", json!({"text": text}), refused());
        }
    }
    for &(name, bytes, comment) in NOT_UTF8 {
        topic.add((name, 101, ParserDifferential, comment), "canonical", json!({"hex": hex(bytes)}), refused());
    }
    for (name, open, close) in [("arrays", "[", "]"), ("objects", "{\"a\":", "}")] {
        for depth in [100, 101, 2000] {
            let text = format!("{}0{}", open.repeat(depth), close.repeat(depth));
            let expected = if depth == 100 { json!({"canonical": text}) } else { refused() };
            let about = (&*format!("{name}-{depth}-deep"), 101, Boundary, "Nesting ends at 100.");
            topic.add(about, "canonical", json!({"text": text}), expected);
        }
    }
    topic
}
