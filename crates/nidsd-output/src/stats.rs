use nidsd_types::Counters;
use serde_json::Value;

/// The counters nested by their dotted names, with `uptime` in seconds.
pub fn stats_json(counters: &Counters, uptime: u64) -> Value {
    let mut root = serde_json::json!({ "uptime": uptime });
    for (counter, value) in counters.iter() {
        // Indexing makes an object of a null. A test shows that no name is another's prefix.
        *counter.name().split('.').fold(&mut root, |node, key| &mut node[key]) = value.into();
    }
    root
}

#[cfg(test)]
mod tests {
    use nidsd_types::Counter;

    use super::*;

    #[test]
    fn every_counter_is_found_under_its_name() {
        let mut counters = Counters::default();
        Counter::ALL.iter().zip(1..).for_each(|(&counter, value)| counters[counter] = value);
        let json = stats_json(&counters, 0);
        for (counter, value) in counters.iter() {
            assert_eq!(json.pointer(&format!("/{}", counter.name().replace('.', "/"))), Some(&value.into()));
        }
    }
}
