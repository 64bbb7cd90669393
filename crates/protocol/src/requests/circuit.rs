//! The circuits that requests are proved with, and the slots that each has.

use borsh::{BorshDeserialize, BorshSerialize};

/// The numbers of slots of a transfer. All transfers of one shape look alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum Shape {
    /// Two coins in; one recipient and change out.
    Standard,
    /// Four coins in; eight recipients and change out.
    Wide,
    /// Sixteen coins in; only change out. Relation 1 lacks it.
    Sweep,
}

impl Shape {
    /// Slots for coins spent, not counting the compliance coin.
    pub const fn inputs(self) -> usize {
        match self {
            Self::Standard => 2,
            Self::Wide => 4,
            Self::Sweep => 16,
        }
    }

    /// Slots for payments.
    pub const fn recipients(self) -> usize {
        match self {
            Self::Standard => 1,
            Self::Wide => 8,
            Self::Sweep => 0,
        }
    }
}

/// What one set of Groth16 keys proves. Each relation has keys of its own for each circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Circuit {
    /// Spends coins.
    Transfer(Shape),
    /// Opens a compliance coin.
    Register,
    /// Creates a coin.
    Mint,
    /// Pays an escrow coin to its winner. Relation 1 lacks it.
    Claim,
}

impl Circuit {
    /// The circuit's name in the network file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Transfer(Shape::Standard) => "standard",
            Self::Transfer(Shape::Wide) => "wide",
            Self::Transfer(Shape::Sweep) => "sweep",
            Self::Register => "register",
            Self::Mint => "mint",
            Self::Claim => "claim",
        }
    }

    /// How many serials a request of this circuit reveals. In a transfer, the compliance coin's
    /// serial comes last.
    pub fn serials(self, regulated: bool) -> usize {
        match self {
            Self::Transfer(shape) => shape.inputs() + usize::from(regulated),
            Self::Register => 2,
            Self::Mint | Self::Claim => 1,
        }
    }

    /// How many coins a request of this circuit creates. A transfer's order is the recipients'
    /// coins, the change, and then the compliance coin.
    pub fn outputs(self, regulated: bool) -> usize {
        match self {
            Self::Transfer(shape) => shape.recipients() + 1 + usize::from(regulated),
            Self::Register | Self::Mint | Self::Claim => 1,
        }
    }

    /// How many notes to recipients a request of this circuit carries. Note `j` describes output
    /// `j`.
    pub fn notes(self) -> usize {
        match self {
            Self::Transfer(shape) => shape.recipients(),
            Self::Register => 0,
            Self::Mint | Self::Claim => 1,
        }
    }
}
