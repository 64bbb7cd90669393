//! An in-process PaxPay network with scripted faults
