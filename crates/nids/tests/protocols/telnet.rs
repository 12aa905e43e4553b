use nidsd_protocols::telnet::samples::cases;

use crate::rig::{numbered, sample, scan};

#[test]
fn commands_and_lines_are_frames() {
    let rules = numbered(
        "telnet",
        &[
            r#"frame:data; content:"root|0d 00|"; bsize:6;"#,
            r#"frame:data; content:"id|0d 0a|"; bsize:4;"#,
            r#"frame:pdu; content:"Welcome|0d 0a|"; bsize:9;"#,
            r#"frame:ctl; content:"|ff fa 18 01|"; bsize:4;"#,
            r#"frame:ctl; content:"|18|"; offset:2; bsize:3;"#,
            r#"frame:data; content:"|ff|";"#,
        ],
    );
    assert_eq!(scan(&rules, &[], &sample(cases(), "a login")).sids(), [1, 2, 3, 4, 5, 5]);
}
