//! The buffers of MMS.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    SERVICE = number(BOTH, &["mms_func"], "the service of a confirmed request or response")
        .named(SERVICES).in_snort();
    DATA = bytes(BOTH, &["mms_data"], "the MMS message, without the layers that carry it").in_snort();
}

/// ISO 9506-2's confirmed services, with their tags.
#[rustfmt::skip]
const SERVICES: &[(&str, u64)] = &[
    ("status", 0), ("get_name_list", 1), ("identify", 2), ("rename", 3), ("read", 4), ("write", 5),
    ("get_variable_access_attributes", 6), ("define_named_variable", 7), ("define_scattered_access", 8),
    ("get_scattered_access_attributes", 9), ("delete_variable_access", 10), ("define_named_variable_list", 11),
    ("get_named_variable_list_attributes", 12), ("delete_named_variable_list", 13), ("define_named_type", 14),
    ("get_named_type_attributes", 15), ("delete_named_type", 16), ("input", 17), ("output", 18),
    ("take_control", 19), ("relinquish_control", 20), ("define_semaphore", 21), ("delete_semaphore", 22),
    ("report_semaphore_status", 23), ("report_pool_semaphore_status", 24),
    ("report_semaphore_entry_status", 25), ("initiate_download_sequence", 26), ("download_segment", 27),
    ("terminate_download_sequence", 28), ("initiate_upload_sequence", 29), ("upload_segment", 30),
    ("terminate_upload_sequence", 31), ("request_domain_download", 32), ("request_domain_upload", 33),
    ("load_domain_content", 34), ("store_domain_content", 35), ("delete_domain", 36),
    ("get_domain_attributes", 37), ("create_program_invocation", 38), ("delete_program_invocation", 39),
    ("start", 40), ("stop", 41), ("resume", 42), ("reset", 43), ("kill", 44),
    ("get_program_invocation_attributes", 45), ("obtain_file", 46), ("define_event_condition", 47),
    ("delete_event_condition", 48), ("get_event_condition_attributes", 49),
    ("report_event_condition_status", 50), ("alter_event_condition_monitoring", 51), ("trigger_event", 52),
    ("define_event_action", 53), ("delete_event_action", 54), ("get_event_action_attributes", 55),
    ("report_event_action_status", 56), ("define_event_enrollment", 57), ("delete_event_enrollment", 58),
    ("alter_event_enrollment", 59), ("report_event_enrollment_status", 60),
    ("get_event_enrollment_attributes", 61), ("acknowledge_event_notification", 62), ("get_alarm_summary", 63),
    ("get_alarm_enrollment_summary", 64), ("read_journal", 65), ("write_journal", 66),
    ("initialize_journal", 67), ("report_journal_status", 68), ("create_journal", 69), ("delete_journal", 70),
    ("get_capability_list", 71), ("file_open", 72), ("file_read", 73), ("file_close", 74), ("file_rename", 75),
    ("file_delete", 76), ("file_directory", 77), ("additional_service", 78),
    ("get_data_exchange_attributes", 80), ("exchange_data", 81), ("define_access_control_list", 82),
    ("get_access_control_list_attributes", 83), ("report_access_controlled_objects", 84),
    ("delete_access_control_list", 85), ("change_access_control", 86),
];
