//! The SDK's results, as records of Kotlin and Swift. Each field means what the SDK's field of the same
//! name does.
#![expect(missing_docs, reason = "the SDK documents each field")]

use paxpay_sdk as sdk;

/// An exact amount: a `BigDecimal` in Kotlin, and its digits as a `String` in Swift.
pub struct Amount(pub String);
uniffi::custom_newtype!(Amount, String);

/// Converts one of the SDK's values to what the app gets.
pub(crate) trait Crossing<T> {
    fn cross(self) -> T;
}

macro_rules! crossings {
    ($($from:ty => $to:ty: $convert:expr;)*) => {$(
        impl Crossing<$to> for $from {
            fn cross(self) -> $to {
                ($convert)(self)
            }
        }
    )*};
}

crossings! {
    sdk::Amount => Amount: |amount: Self| Amount(amount.to_string());
    sdk::Address => String: |address: Self| address.to_string();
    sdk::Id => String: |id: Self| id.to_string();
    &'static str => String: String::from;
    String => String: String::from;
    usize => u64: |count| count as u64;
    u64 => u64: u64::from;
    u8 => u8: u8::from;
    f64 => f64: f64::from;
    bool => bool: bool::from;
}

impl<T, U: Crossing<T>> Crossing<Option<T>> for Option<U> {
    fn cross(self) -> Option<T> {
        self.map(U::cross)
    }
}

impl<T, U: Crossing<T>> Crossing<Vec<T>> for Vec<U> {
    fn cross(self) -> Vec<T> {
        self.into_iter().map(U::cross).collect()
    }
}

macro_rules! enums {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, uniffi::Enum)]
        pub enum $name {
            $($variant,)*
            /// A variant that the SDK has gained since this list was written.
            Other,
        }

        impl Crossing<$name> for sdk::$name {
            fn cross(self) -> $name {
                match self {
                    $(Self::$variant => $name::$variant,)*
                    _ => $name::Other,
                }
            }
        }
    )*};
}

enums! {
    Status { Confirmed, Pending, Held, Dropped }
    Direction { Received, Paid, Redeemed }
    InvoiceState { Unpaid, Underpaid, Paid, Overpaid, Expired, Cancelled }
    RedemptionState { Open, Settled, Returned }
    Stage { Download, Prove, Scan }
}

macro_rules! records {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(uniffi::Record)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl Crossing<$name> for sdk::$name {
            fn cross(self) -> $name {
                $name { $($field: self.$field.cross(),)* }
            }
        }
    )*};
}

records! {
    Balance { available: Amount, pending: Amount, outgoing: Amount, locked: Amount, coins: u64 }
    Sent {
        id: String, status: Status, reason: Option<String>, to: Option<String>, amount: Amount, memo: String,
        replay: bool
    }
    TransferReport { id: String, status: Status, reason: Option<String>, payments: Vec<Sent> }
    Incoming {
        cursor: u64, id: String, output: u8, amount: Amount, memo: String, reply_to: Option<String>,
        invoice: Option<String>
    }
    SyncReport { received: Vec<Incoming>, resumed: Vec<TransferReport> }
    HistoryEntry {
        time: String, direction: Direction, amount: Amount, status: Status, address: Option<String>,
        memo: String, id: String, output: u8, invoice: Option<String>
    }
    HistoryPage { entries: Vec<HistoryEntry>, earlier: Option<u64> }
    Invoice {
        id: String, uri: String, state: InvoiceState, amount: Amount, received: Amount, refunded: Amount,
        memo: String, created: String, expires: Option<String>, late: bool, payments: Vec<Incoming>
    }
    RedemptionReport { id: String, amount: Amount, state: RedemptionState }
    Progress { stage: Stage, circuit: String, fraction: f64 }
}

/// What a scanned or pasted request asks for.
#[derive(uniffi::Record)]
pub struct Request {
    pub address: String,
    pub amount: Option<Amount>,
    pub memo: Option<String>,
    pub invoice: Option<String>,
    pub asks_reply_address: bool,
}

impl Crossing<Request> for sdk::PaymentRequest {
    fn cross(self) -> Request {
        Request {
            invoice: self.invoice(),
            asks_reply_address: self.asks_reply_address(),
            address: self.address.cross(),
            amount: self.amount.cross(),
            memo: self.memo,
        }
    }
}

/// What a plan will do, to show to the user.
#[derive(uniffi::Record)]
pub struct PlanSummary {
    pub to: Option<String>,
    pub amount: Amount,
    pub memo: String,
    pub proofs: u64,
    pub remaining: Option<Amount>,
    pub earlier: Option<String>,
    pub is_direct: bool,
}

impl Crossing<PlanSummary> for &sdk::PaymentPlan {
    fn cross(self) -> PlanSummary {
        PlanSummary {
            to: self.to().cross(),
            amount: self.amount().cross(),
            memo: self.memo().into(),
            proofs: self.proofs().cross(),
            remaining: self.remaining().cross(),
            earlier: self.earlier().cross(),
            is_direct: self.is_direct(),
        }
    }
}
