//! Replaces the rules of a running sensor. Workers go on with the old ones until the new are ready.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use clap::Parser;
use nids::Rules;
use nids::sensor::{at_low_priority, counted};
use tokio::sync::oneshot;

use super::state::{RulesInForce, Service};
use crate::cli::Cli;
use crate::failure::Failure;
use crate::{console, rules};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    Always,
    IfChanged,
}

/// Starts a reload, unless one that has yet to read the files will do.
pub(super) fn start(service: &Arc<Service>, when: When) {
    if !service.is_reload_queued[when as usize].swap(true, Relaxed) {
        let service = service.clone();
        tokio::spawn(async move { run(&service, when).await });
    }
}

/// Returns once every worker has the new rules. The outcome is also counted, and said on standard error.
pub(super) async fn run(service: &Arc<Service>, when: When) -> Result<(), String> {
    let _turn = service.reload_turn.lock().await;
    service.is_reload_queued[when as usize].store(false, Relaxed);
    let ((reply, answer), service) = (oneshot::channel(), service.clone());
    thread::spawn(move || reply.send(replace(&service, when).map_err(|failure| failure.to_string())).is_ok());
    let outcome = answer.await.unwrap_or_else(|error| Err(error.to_string()));
    outcome.inspect_err(|reason| {
        console::warn(format_args!("the reload failed, and the old rules stay: {reason}"))
    })
}

fn replace(service: &Service, when: When) -> Result<(), Failure> {
    let loaded =
        at_low_priority(|| load(service, when)).inspect_err(|_| service.control.count_failed_reload());
    let Some(rules) = loaded? else { return Ok(()) };
    let in_force = RulesInForce::new(&rules);
    service.control.reload(rules)?;
    let count = counted(in_force.report.loaded, "rule");
    service.set_rules(in_force);
    console::say(format_args!("reloaded: {count} in force"));
    Ok(())
}

/// `None` if nothing is to change.
fn load(service: &Service, when: When) -> Result<Option<Rules>, Failure> {
    let (mut config, fresh) = (service.config.clone(), Cli::parse().options.into_config()?);
    // A settings file that was emptied, or was a pipe, must not leave the sensor with the starter rules.
    if fresh.rules.is_empty() && !config.rules.is_empty() {
        return Err(Failure::run("the settings name no rules any more"));
    }
    config.take_rule_settings(fresh);
    let rules = rules::builder(&config).load()?;
    if when == When::IfChanged && rules.digest() == service.rules().digest {
        return Ok(None);
    }
    rules::announce(&config, rules.report())?;
    Ok(Some(rules))
}
