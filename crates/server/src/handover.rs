//! The calls about a handover.

use paxpay_protocol::{Closing, HandoverReport};
use paxpay_rpc::CallError;
use paxpay_validator::Validator;

use crate::server::Server;

impl Server {
    pub(crate) async fn handover_report(&self) -> Result<HandoverReport, CallError> {
        let mut report = self
            .blocking(&self.lanes.lookups, Validator::handover_report)
            .await?;
        let seats = self
            .validator
            .former_era()
            .into_iter()
            .flat_map(|former| former.seats());
        for (seat, log) in seats.zip(&mut report.old_logs) {
            log.unread = self.unread.lock().get(&seat).copied();
        }
        report.seal = self.seal.get().copied();
        Ok(report)
    }

    pub(crate) async fn close(&self, closing: Closing) -> Result<HandoverReport, CallError> {
        let close = move |validator: &Validator| {
            if closing.is_of(validator.index(), validator.network()) {
                // What was signed or certified since the last log was taken need not stay unsigned.
                validator.sign_inherited(&mut rand::thread_rng())?;
            }
            validator.close_handover(&closing)
        };
        self.blocking(&self.lanes.uploads, close).await?;
        self.handover_report().await
    }
}
