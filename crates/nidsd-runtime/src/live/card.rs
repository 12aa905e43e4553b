//! Sets a network card up for capture.

use nidsd_pinner::Topology;
use nidsd_pinner::card::{Card, Tuned, Tuning};

use super::affinity::CpuAffinity;
use super::settings::LiveSettings;
use crate::error::SensorError;

/// A card whose queues, hash, offloads or interrupts were changed. Dropping it puts them back.
///
/// Both steps need privileges, and the second must come after the sensor has closed the interface.
pub struct TunedCard(Tuned);

impl TunedCard {
    /// Tunes the card of `interface` for a sensor with these settings and `workers`. After an error, the card is
    /// as it was.
    pub fn new(
        interface: &str,
        tuning: Tuning,
        settings: &LiveSettings,
        workers: Option<usize>,
    ) -> Result<Self, SensorError> {
        let blame =
            |reason| SensorError::Io(format!("can't apply the card.* settings to {interface}: {reason}"));
        let affinity = CpuAffinity::for_interfaces(&settings.interface_names());
        let card = Card::open(interface).map_err(|error| blame(error.to_string()))?;
        let core_of = move |queue, reached| affinity.core_of_queue(queue, reached, workers);
        Tuned::new(card, tuning, &Topology::default(), core_of).map(Self).map_err(blame)
    }

    /// With [`Tuning::irq_affinity`], pins the interrupts that have moved. Opening the interface resets many cards and
    /// renumbers their interrupts, so call it after that, and then now and again.
    pub fn pin_interrupts(&mut self) -> Result<(), SensorError> {
        self.0.pin_interrupts().map_err(SensorError::Io)
    }

    /// What the card would not do, and capture can do without.
    pub fn shortfalls(&self) -> &[String] {
        &self.0.shortfalls
    }

    /// Puts the card back, and returns a line for each setting that could not be.
    pub fn restore(mut self) -> Vec<String> {
        self.0.restore()
    }
}

impl std::fmt::Debug for TunedCard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TunedCard").field("shortfalls", &self.shortfalls()).finish_non_exhaustive()
    }
}
