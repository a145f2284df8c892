//! The figures that the RFCs give for the primitives, and the edges at which libraries differ.

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use serde_json::json;
use sha2::{Digest, Sha512};

use crate::parts::{hex, seed};
use crate::topic::Class::*;
use crate::topic::Topic;

pub fn topic() -> Topic {
    let mut topic = Topic::new("primitive");
    hmac(&mut topic);
    hkdf(&mut topic);
    x25519(&mut topic);
    ed25519(&mut topic);
    ed25519_edges(&mut topic);
    ed25519_keys(&mut topic);
    topic
}

fn counting(bytes: std::ops::RangeInclusive<u8>) -> String {
    hex(bytes.collect::<Vec<_>>())
}

fn hmac(topic: &mut Topic) {
    let long = "This is a test using a larger than block-size key and a larger than block-size data. \
                The key needs to be hashed before being used by the HMAC algorithm.";
    let mut add = |number: u8, key: String, message: &[u8], mac: &str| {
        let about = (&*format!("hmac.rfc4231-{number}"), 503, WrongBytes, &*format!("RFC 4231, test case {number}."));
        topic.add(about, "hmac", json!({"key": key, "message": hex(message)}), json!({"mac": mac}));
    };
    add(1, hex([0x0b; 20]), b"Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7");
    let question = b"what do ya want for nothing?";
    add(2, hex("Jefe"), question, "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    add(3, hex([0xaa; 20]), &[0xdd; 50], "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe");
    add(4, counting(1..=25), &[0xcd; 50], "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b");
    let hash_first = b"Test Using Larger Than Block-Size Key - Hash Key First";
    add(6, hex([0xaa; 131]), hash_first, "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
    add(7, hex([0xaa; 131]), long.as_bytes(), "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2");
}

fn hkdf(topic: &mut Topic) {
    let mut add = |number: u8, [ikm, salt, info]: [String; 3], okm: &str| {
        let about = (&*format!("hkdf.rfc5869-{number}"), 406, WrongBytes, &*format!("RFC 5869, test case {number}."));
        let input = json!({"ikm": ikm, "salt": salt, "info": info, "length": okm.len() / 2});
        topic.add(about, "hkdf", input, json!({"okm": okm}));
    };
    let okm = "3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf34007208d5b887185865";
    add(1, [hex([0x0b; 22]), counting(0..=0x0c), counting(0xf0..=0xf9)], okm);
    let okm = "b11e398dc80327a1c8e7f78c596a49344f012eda2d4efad8a050cc4c19afa97c59045a99cac7827271cb41c65e590e09\
               da3275600c2f09b8367793a9aca3db71cc30c58179ec3e87c14c01d5c1f3434f1d87";
    add(2, [counting(0..=0x4f), counting(0x60..=0xaf), counting(0xb0..=0xff)], okm);
    let okm = "8da4e775a563c18f715f802a063c5a31b8a11f5c5ee1879ec3454e5f3c738d2d9d201395faa4b61a96c8";
    add(3, [hex([0x0b; 22]), String::new(), String::new()], okm);
}

fn x25519(topic: &mut Topic) {
    let alice = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a";
    for (name, comment, secret, share, shared) in [
        (
            "x25519.rfc7748-1",
            "RFC 7748 section 5.2, the first vector.",
            "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
            "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
            "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
        ),
        (
            "x25519.rfc7748-2",
            "RFC 7748 section 5.2, the second vector, whose top bit must be ignored.",
            "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
            "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
            "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
        ),
        (
            "x25519.rfc7748-exchange",
            "RFC 7748 section 6.1.",
            alice,
            "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
            "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
        ),
    ] {
        let input = json!({"secret": secret, "share": share});
        topic.add((name, 406, WrongBytes, comment), "x25519", input, json!({"shared": shared}));
    }
    let torsion = |index: usize| hex(EIGHT_TORSION[index].to_montgomery().to_bytes());
    let near_prime = |low: &str| format!("{low}{}7f", "ff".repeat(30));
    for (name, share) in [
        ("zero", hex([0; 32])),
        ("zero-with-top-bit", format!("{}80", "00".repeat(31))),
        ("one", torsion(2)),
        ("order-8-first", torsion(1)),
        ("order-8-second", torsion(3)),
        ("prime-minus-1", near_prime("ec")),
        ("prime", near_prime("ed")),
        ("prime-plus-1", near_prime("ee")),
    ] {
        let about = (&*format!("x25519.{name}"), 402, WeakCryptography, "This share fixes the secret at zero.");
        topic.add(about, "x25519", json!({"secret": alice, "share": share}), json!({"refused": "weak-share"}));
    }
}

fn ed25519(topic: &mut Topic) {
    for (number, public_key, message, signature) in [
        (
            1,
            "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a",
            "",
            "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155\
             5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b",
        ),
        (
            2,
            "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c",
            "72",
            "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da\
             085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00",
        ),
        (
            3,
            "fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025",
            "af82",
            "6291d657deec24024827e69c3abe01a30ce548a284743a445e3680d7db5ac3ac\
             18ff9b538d16f290ae67f760984dc6594a7c15e9716ed28dc027beceea1ec40a",
        ),
    ] {
        let input = |message: &str| json!({"public_key": public_key, "message": message, "signature": signature});
        let name = format!("ed25519.rfc8032-{number}");
        let comment = format!("RFC 8032 section 7.1, test {number}.");
        topic.add((&name, 103, WrongBytes, &comment), "ed25519", input(message), json!({"valid": true}));
        let about = (&*format!("{name}-longer"), 103, Forgery, "The same signature, with a zero byte appended.");
        topic.add(about, "ed25519", input(&format!("{message}00")), json!({"valid": false}));
    }
}

fn ed25519_edges(topic: &mut Topic) {
    let message = b"attestmcp";
    let encode = |point: EdwardsPoint| point.compress().to_bytes();
    let (secret, nonce) = (Scalar::from_bytes_mod_order(seed("edge")), Scalar::from_bytes_mod_order(seed("nonce")));
    let (key, commitment) = (encode(EdwardsPoint::mul_base(&secret)), EdwardsPoint::mul_base(&nonce));
    let response = |r: [u8; 32], nonce: Scalar| {
        let challenge = Sha512::digest([&r[..], &key, message].concat());
        (nonce + Scalar::from_bytes_mod_order_wide(&challenge.into()) * secret).to_bytes()
    };
    let (r, identity, mixed) = (encode(commitment), encode(EIGHT_TORSION[0]), encode(commitment + EIGHT_TORSION[1]));
    let s = response(r, nonce);
    let mut no_point = [0; 32];
    no_point[0] = 2;
    for (name, key, r, s, comment) in [
        ("honest", key, r, s, "The signature from which the next cases are made."),
        ("s-plus-order", key, r, plus_order(s), "S is not reduced, which makes signatures malleable."),
        ("small-order-key", identity, r, nonce.to_bytes(), "Under this key one signature fits every message."),
        (
            "small-order-r",
            key,
            identity,
            response(identity, Scalar::ZERO),
            "The equation holds, but R has small order.",
        ),
        ("needs-cofactor", key, mixed, response(mixed, nonce), "Only the equation with the cofactor holds."),
        ("key-is-no-point", no_point, r, s, "The key is not on the curve."),
        ("r-is-no-point", key, no_point, s, "R is not on the curve."),
    ] {
        let valid = name == "honest";
        let about = (&*format!("ed25519.{name}"), 103, if valid { FalseRefusal } else { WeakCryptography }, comment);
        let input = json!({"public_key": hex(key), "message": hex(message), "signature": hex([r, s].concat())});
        topic.add(about, "ed25519", input, json!({"valid": valid}));
    }
}

/// Nobody can sign with most of these, so only decoding tells RFC 8032 from the laxer rules of ZIP-215.
fn ed25519_keys(topic: &mut Topic) {
    let small = |y: u8| format!("{y:02x}{}", "00".repeat(31));
    let above_prime = |y: u8, last: &str| format!("{:02x}{}{last}", 0xed + y, "ff".repeat(30));
    for (name, key, comment) in [
        ("honest", small(3), "The point whose y is 3."),
        ("y-plus-prime", above_prime(3, "7f"), "The same point, with the prime added to y."),
        ("y-plus-prime-negated", above_prime(3, "ff"), "Its negative, spelled so."),
        ("largest-y", above_prime(18, "7f"), "The largest y that fits."),
        ("minus-zero-x", format!("01{}80", "00".repeat(30)), "x is zero, and its sign is set."),
        ("small-order", small(1), "The neutral point."),
        ("no-point", small(2), "No x fits this y."),
    ] {
        let valid = name == "honest";
        let about =
            (&*format!("ed25519-key.{name}"), 103, if valid { FalseRefusal } else { WeakCryptography }, comment);
        topic.add(about, "ed25519-key", json!({"public_key": key}), json!({"valid": valid}));
    }
}

/// `s` + (order − 1) + 1, in little-endian bytes.
fn plus_order(s: [u8; 32]) -> [u8; 32] {
    let (order_less_one, mut carry) = ((-Scalar::ONE).to_bytes(), 1);
    std::array::from_fn(|index| {
        let sum = u16::from(s[index]) + u16::from(order_less_one[index]) + carry;
        carry = sum >> 8;
        sum as u8
    })
}
