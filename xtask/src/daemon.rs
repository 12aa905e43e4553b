//! A program that runs in the background, with its messages in a file.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::command::output_of;

const STEP: Duration = Duration::from_millis(100);

/// It is killed on drop.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        let file = File::create(&log)?;
        Ok(Self { child: command.stdout(file.try_clone()?).stderr(file).spawn()?, log })
    }

    /// Returns once it has said `words`, and is idle.
    pub fn wait_until_ready(&mut self, words: &str) -> Result<()> {
        while !self.messages()?.contains(words) {
            ensure!(self.child.try_wait()?.is_none(), "it did not start:\n{}", self.messages()?);
            sleep(STEP);
        }
        self.wait_until_idle()
    }

    fn messages(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.log)?).into_owned())
    }

    /// Has all its threads run on this core.
    pub fn move_to(&self, core: usize) -> Result<()> {
        output_of(&format!("taskset --all-tasks --pid --cpu-list {core} {}", self.child.id())).map(drop)
    }

    /// Of all its threads so far.
    pub fn processor_time(&self) -> Result<Duration> {
        let mut nanos = 0;
        for thread in fs::read_dir(format!("/proc/{}/task", self.child.id()))? {
            let times = fs::read_to_string(thread?.path().join("schedstat"))?;
            nanos += times.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
        Ok(Duration::from_nanos(nanos))
    }

    /// Until it has worked off what is in its ring.
    pub fn wait_until_idle(&self) -> Result<()> {
        loop {
            let before = self.processor_time()?;
            sleep(STEP);
            if self.processor_time()?.saturating_sub(before) < STEP / 4 {
                return Ok(());
            }
        }
    }

    /// Has it end cleanly, and returns all its messages.
    pub fn stop(&mut self) -> Result<String> {
        Command::new("sh").args(["-c", &format!("kill -TERM {}", self.child.id())]).status()?;
        let (status, messages) = (self.child.wait()?, self.messages()?);
        ensure!(status.success(), "it failed:\n{messages}");
        Ok(messages)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
