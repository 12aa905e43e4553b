//! The table of the program's settings: each one's key, field and meaning. `nidsd settings` shows them in this
//! order, and then the engine's, which `nids::settings` has.

use nids::settings::{Row, rows};

use super::model::Config;

pub(super) const ROWS: &[Row<Config>] = rows! {
    "rules" rules "Rule files, folders of *.rules, a feed's .tar.gz or .zip, a snort.conf or a snort.lua. With none, the built-in starter rules are used.";
    "dialect" dialect "Whose rule syntax to assume: snort2, snort3 or suricata. auto tells it from the rules themselves.";
    "strict" strict "Exit with an error if any rule can't be loaded, instead of skipping it.";
    "enable" enable "Rules to turn on, even if they are commented out: a sid, gid:sid, group:FILE, class:NAME, metadata:KEY VALUE or re:REGEX.";
    "disable" disable "Rules to turn off, written as for enable.";
    "policy" policy "Keep the rules of one Talos policy: connectivity, balanced, security or max-detect.";
    "selection" selection_files "An enable.conf, disable.conf, modify.conf or drop.conf, one of PulledPork's sid files, or a folder that holds them. With none, those beside the rules are read.";
    "rule.config-files" loading.configs "Files of classes, references and thresholds, such as a threshold.config.";
    "rule.find-config-files" loading.finds_configs "Also read such files, and those that choose rules, where they lie beside the rules.";
    "rule.required" loading.is_required "Use the starter rules if none are named, and exit if none load. With false, a run without rules only writes logs.";
    "rule.errors-fatal" loading.errors_are_fatal "Exit with an error if a rule is wrong. Unlike strict, it lets pass the rules that are only unsupported.";
    "rule.max-size" rule_limits.size "The most bytes in one rule, and in one address or port list once its variables are expanded.";
    "rule.max-nesting" rule_limits.nesting "How deeply lists, variables and includes may be nested.";
    "dataset.folder" dataset_folder "Where the datasets that rules change are written at exit, if the rule has save or state. With none, they aren't.";
    "dataset.define" loading.indicators.datasets "Datasets that rules use by name alone, each as a rule would define it, such as \"bad, type md5, load /etc/bad.lst\".";
    "iprep.categories" loading.indicators.reputation_categories "For iprep: a file with lines of id,name,description.";
    "iprep.files" loading.indicators.reputations "For iprep: files with lines of address or network,category id,score.";
    "geoip.database" loading.indicators.countries "For geoip: a MaxMind database of countries or cities.";
    "filter" filter "Inspect only the frames that this tcpdump filter keeps.";
    "profile-rules" profile_rules "At exit, list the time spent in each stage and on the costliest rules. This slows the run.";
    "rule-stats" rule_stats "A file to write each rule's checks, matches, alerts and time to at exit, as JSON. This slows the run.";
    "cpus" cpus "The cores to run on: all, or a list such as \"2-7,10\".";
    "workers" workers "The number of inspection threads. auto is one for each core or, live, for each receive queue.";

    "output" output "Where events go, one or several: a file, unix:SOCKET, unix-dgram:SOCKET, syslog:, kafka://HOST:PORT/TOPIC or redis://HOST:PORT/KEY. With none here or in outputs, they go to standard output.";
    "outputs" outputs "Outputs with settings of their own, such as [{path = \"dns.json\", types = [\"dns\"]}]. output.md lists their keys.";
    "log-folder" log_folder "The folder from which the relative paths of outputs, message-file and extract.folder count.";
    "message-file" message_file "A file to append warnings and summaries to, besides standard error.";
    "format" format "How events are written: eve, fast, snort-json, or stats for tables of counters. auto is fast on a terminal, and eve elsewhere.";
    "color" events.colour "Whether fast lines are coloured: always, never, or auto for a terminal only.";
    "log" events.logs "The EVE event types to write besides alerts, such as flow and http, or all. `nidsd --help` lists them.";
    "log-options" events.options "What each kind of event carries, such as {http.custom = [\"cookie\"]}. output.md lists the options.";
    "eve.host" events.host "The sensor's name, for the host field of each event. With none, a live sensor uses the host name.";
    "eve.dns-version" events.dns "The layout of dns objects: 3 as in Suricata 8, or 2 as in Suricata 7.";
    "eve.stats-interval" events.stats_interval "Seconds between a live sensor's stats events. 0 turns them off.";
    "stats" stats "A file to write all counters to at exit, as JSON.";

    "extract.folder" extract.folder "A folder to store transferred files in, each named by its SHA-256.";
    "extract.quota" extract.store.quota "The most bytes that this folder's files may take. 0 is no limit.";
    "extract.every-file" extract.store.every_file "Store every file. With false, only those that a rule with filestore matches.";
    "extract.cut-files" extract.store.cut_files "Also store what was seen of a file that was cut short.";
    "extract.subfolders" extract.store.subfolders "Put each file in a folder named by the first two digits of its hash, as Suricata does.";

    "pcap" captures "Capture files or folders to scan.";
    "scan.one-stream" scan.one_stream "Scan all files as one capture, in the order of their first frames. By default, only files that look like the pieces of a rotated capture are joined.";
    "scan.separate" scan.separate "Scan each file by itself, even if the files look like the pieces of a rotated capture.";
    "scan.alert-pcap" scan.alert_pcap "A pcap file to write every frame of the flows that alert to. A name that ends in .pcapng gives pcapng.";
    "scan.progress" scan.progress "Show a progress bar when standard error is a terminal.";
    "scan.max-record" scan.max_record "The most bytes in one packet's record. A longer record counts as damage, and ends the file's scan.";
    "scan.forgive-damage" scan.forgives_damage "Exit with status 0 after a capture that is damaged or can't be read, if any frames were read.";

    "iface" capture.interfaces "Interfaces to capture on.";
    "capture" capture.method "How to capture: xdp (AF_XDP), packet (AF_PACKET), or auto, which uses AF_XDP only while nothing else uses the interface.";
    "promiscuous" capture.promiscuous "Put the interfaces in promiscuous mode.";
    "reorder" capture.reorder "Whether to merge the queues' frames by arrival time: always or never. auto does so where a flow's two directions may arrive on different queues.";

    "inline.bridges" capture.bridges "Pairs of interfaces to forward frames between, such as [\"eth1:eth2\"].";
    "inline.nfqueues" capture.nfqueues "The netfilter queues to give verdicts on.";
    "inline.tap" capture.tap "Forward every frame and only alert, whatever the rules' actions.";
    "inline.simulate" simulates_inline "On files, report what inline would have dropped.";
    "inline.action-order" inline.action_order "The order in which the rules that match one packet act. Those after a pass don't.";
    "inline.tunnel-tracking" inline.tunnel_tracking "Treat the same endpoints at different depths of tunnels as different flows.";
    "inline.policy.overload" inline.overload "When frames come faster than they can be inspected. Each policy is open, closed, pass, drop-packet or reject; inline.md explains them.";
    "inline.policy.flow-table" inline.flow_table "For a new flow while the flow table is full.";
    "inline.policy.memory" inline.memory "For a flow that holds too many bytes or holes, and for fragments past their limit.";
    "inline.policy.work" inline.work "For a flow on which a rule that drops, a decompressor or a parser reaches its limit, and for tunnels that are too deep.";
    "inline.policy.depth" inline.depth "For a flow that goes on past stream.depth or http.body-limit.";
    "inline.policy.midstream" inline.midstream "For a TCP connection whose handshake wasn't seen.";
    "inline.policy.unparsed" inline.unparsed "For a flow with bytes that its protocol's parser can't follow.";
    "inline.policy.urgent" inline.urgent "For a TCP segment with urgent data, which hosts read in different ways.";

    "xdp.zero-copy" capture.zero_copy "Use AF_XDP's zero-copy mode where the driver has it.";
    "xdp.metadata" capture.metadata "Have the XDP program pass each TCP segment's flow hash and header offsets.";
    "xdp.drop-finished" capture.drop_finished "Have the XDP program drop the TCP flows that no rule can alert on any more.";

    "card.queues" card.queues "Set the number of the card's receive queues until exit. auto leaves it as it is.";
    "card.symmetric-rss" card.symmetric_rss "Set the card's RSS hash until exit, so that both directions of a flow arrive on its worker's queue.";
    "card.disable-offloads" card.disable_offloads "Turn off, until exit, the offloads that merge, strip or steer frames.";
    "card.irq-affinity" card.irq_affinity "Send each queue's interrupt to its worker's core, until exit.";

    "spill.enabled" capture.spills "Let a worker that is falling behind pass its new address pairs to the least loaded worker.";
    "spill.t1" capture.spill.t1 "When a worker's queue is this full, in percent, it passes on some of its new address pairs.";
    "spill.t2" capture.spill.t2 "When the queue is this full, it passes on all of them, until the queue is back under spill.t1.";
    "spill.share" capture.spill.share "The percentage of new address pairs that it passes on between those two levels.";

    "user" service.user "The user to become once the interfaces are open.";
    "group" service.group "The group to become. With none, it is the user's own group.";
    "pid-file" service.pid_file "A file to write a live sensor's process id to.";
    "pid-file-in-scans" service.pid_file_in_scans "Write that file during a scan of files too.";
    "control-socket" service.control_socket "The path of a Unix socket on which to take suricatasc's commands.";
    "control-socket-optional" service.is_socket_optional "Go on with a warning if that socket can't be made.";
    "take-captures" service.takes_captures "Wait on the control socket for pcap-file commands, instead of reading pcap or iface.";
    "daemon" service.daemon "Go on in the background once capture has begun.";
    "metrics" service.metrics "Where to serve Prometheus metrics: a port on loopback, or an address and a port.";
    "reload.on-hup" reload.on_hup "Have SIGHUP reload rules that changed, besides reopening the outputs.";
    "reload.settle-ms" reload.settle_ms "A reload waits until no rule file has changed for this many milliseconds, so that it doesn't read a feed that is half written.";
    "reload.min-percent" reload.min_percent "A reload is refused if the new rules number less than this percentage of those in force. 0 accepts any number.";

    "backend" search.backend "Where the multi-pattern search runs: cpu, cuda, or auto, which uses a GPU if there is one and it helps.";
    "layout" search.layout "How the Aho-Corasick tables are stored: full or compact. auto searches with vector filters first, and is the fastest on a CPU.";
    "pipeline.helpers" search.helpers "Extra threads that do the multi-pattern search for all workers, so that one heavy flow can use several cores. They aren't used beside a GPU.";
    "gpu.devices" search.devices "The GPUs to use: all, or their numbers, such as [0, 2].";
    "gpu.batch-wait-ms" search.wait_ms "Milliseconds that a part-filled batch may wait for more traffic before it goes to the GPU.";
    "gpu.min-bytes" search.min_bytes "With backend auto, buffers shorter than this are searched on the CPU. auto measures the best length.";
    "gpu.regexes" search.regexes "Also run rules' regexes and other contents on the GPU, to rule out matches early. With backend cuda, start-up takes longer.";
    "gpu.background" search.background "With backend auto, start on the CPU and get the GPUs ready meanwhile. With false, start-up waits for them.";
    "gpu.deadline-ms" search.deadline_ms "Milliseconds after which a GPU that hasn't answered counts as hung, and the CPU takes over. Opening a GPU may take 30 times as long.";
    "gpu.launch-bytes" search.launch_bytes "On a busy GPU, batches gather into one launch until they make this many bytes. nidsd bench-gpu finds the best value of this and of the next three.";
    "gpu.chunk-bytes" search.chunk_bytes "The bytes that one GPU thread searches: a power of two from 32 to 4096.";
    "gpu.block-threads" search.block_threads "The GPU threads in a block: a power of two from 32 to 1024.";
    "gpu.filter-bytes" search.filter_bytes "The most shared memory for the GPU's filter: a power of two from 1024 to 32768, or 0 for no filter.";

    "memory" memory "The most memory that the whole process may take. auto is traffic-memory, besides the rules, rings and queues. limits.md shows how it is divided.";
};
