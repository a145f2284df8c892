//! The grammar of the keys in `_meta`, and of the ids of extensions.

pub fn is_meta_key(key: &str) -> bool {
    let ends_fit =
        |text: &str| [text.bytes().next(), text.bytes().last()].iter().flatten().all(u8::is_ascii_alphanumeric);
    let made_of =
        |text: &str, extra: &[u8]| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || extra.contains(&byte));
    let is_label = |label: &str| {
        label.starts_with(|first: char| first.is_ascii_alphabetic()) && ends_fit(label) && made_of(label, b"-")
    };
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(|prefix| prefix.split('.').all(is_label)) && ends_fit(name) && made_of(name, b"-_.")
}

#[cfg(test)]
mod tests {
    use super::is_meta_key;

    #[test]
    fn meta_keys() {
        assert!(["progressToken", "com.example/a-b_c.d", "ui/x", "example/", ""].into_iter().all(is_meta_key));
        assert!(!["_private", "a b", "1st/x", "a..b/x", "/x", "a/b/c", "a/x-"].into_iter().any(is_meta_key));
    }
}
