//! The package's exceptions, which `nidsd.errors` defines.

use nids::sensor::SensorError;
use pyo3::{PyErr, import_exception};

import_exception!(nidsd.errors, Error);
import_exception!(nidsd.errors, OutputError);
import_exception!(nidsd.errors, RulesError);
import_exception!(nidsd.errors, SettingError);

pub fn of_library(error: nids::Error) -> PyErr {
    match error {
        nids::Error::Variable(reason) | nids::Error::Selection(reason) => SettingError::new_err(reason),
        nids::Error::Load(_) | nids::Error::Compile(_) => RulesError::new_err(error.to_string()),
        nids::Error::Sensor(error) => of_sensor(error),
        error => Error::new_err(error.to_string()),
    }
}

pub fn of_sensor(error: SensorError) -> PyErr {
    match error {
        SensorError::Settings(reason) => SettingError::new_err(reason),
        error => OutputError::new_err(error.to_string()),
    }
}
