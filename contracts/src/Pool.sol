// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.39;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {ReentrancyGuard} from "@openzeppelin/contracts/utils/ReentrancyGuard.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";

/// @title The reserve of a pooled PaxPay network
/// @notice Only the network's committee moves the reserve. There is no owner and no upgrade. Amounts are in the
/// token's own units. "A pool on a chain" in docs/protocol.md argues why the reserve covers every coin.
contract Pool is ReentrancyGuard {
    using SafeERC20 for IERC20;

    /// @dev The pool never learns that a deposit was minted. The validators' lock keeps a minted one from a refund.
    enum State {
        None,
        Received,
        Cancelled,
        Refunded
    }

    struct Deposit {
        bytes32 id;
        uint256 amount;
        State state;
    }

    bytes32 private constant DOMAIN =
        keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract,bytes32 salt)");
    bytes32 private constant WITHDRAWAL =
        keccak256("Withdrawal(bytes32 id,address to,uint256 amount,uint256 fee,uint32 era)");
    bytes32 private constant REFUND = keccak256("Refund(address depositor,bytes32 nonce,uint32 era)");
    bytes32 private constant HANDOVER = keccak256("Handover(uint32 era,address[] members)");
    bytes32 private constant ORDER = keccak256("Order(bool paused,uint64 sequence,uint32 era)");
    uint256 private constant SIGNATURE_BYTES = 65;
    uint256 private constant MAX_MEMBERS = 100;

    bytes32 public immutable NETWORK;
    IERC20 public immutable TOKEN;
    /// @notice The largest deposit or withdrawal.
    uint256 public immutable LARGEST;
    /// @notice The most that withdrawals take in one day of UTC.
    uint256 public immutable DAILY_CAP;

    uint32 public era;
    uint32 public committeeSize;
    /// @notice How many orders to pause or resume have been carried out.
    uint64 public sequence;
    bool public paused;
    /// @notice All deposits, less those that were refunded.
    uint256 public netDeposits;
    /// @notice The last day on which withdrawals are booked, and how much of its cap they take.
    uint256 public lastBookedDay;
    uint256 public bookedOnLastDay;

    mapping(address member => uint32) public eraOf;
    mapping(address depositor => mapping(bytes32 nonce => Deposit)) public deposits;
    mapping(bytes32 id => bool) public isPaid;
    /// @notice The day on which a withdrawal may be paid, in days since 1970.
    mapping(bytes32 id => mapping(uint256 amount => uint256)) public dayOf;

    event Deposited(address indexed depositor, bytes32 indexed nonce, bytes32 id, uint256 amount);
    event Cancelled(address indexed depositor, bytes32 indexed nonce);
    event Refunded(address indexed depositor, bytes32 indexed nonce, uint256 amount);
    event Withdrawn(bytes32 indexed id, address indexed to, uint256 amount, uint256 fee);
    event Delayed(bytes32 indexed id, uint256 day);
    event HandedOver(uint32 indexed era, address[] members);
    event Ordered(bool paused, uint64 sequence);

    error BadLimits();
    error BadCommittee();
    error BadAmount();
    error IsPaused();
    error NothingToChange();
    error WrongDepositState();
    error WrongAmountArrived();
    error AlreadyPaid();
    error NotDueYet(uint256 day);
    error TooFewSignatures();
    error BadSigner();

    modifier whenRunning() {
        require(!paused, IsPaused());
        _;
    }

    constructor(bytes32 network, IERC20 token, uint256 largest, uint256 dailyCap, address[] memory members) {
        require(largest > 0 && largest <= dailyCap, BadLimits());
        NETWORK = network;
        TOKEN = token;
        LARGEST = largest;
        DAILY_CAP = dailyCap;
        _appoint(members);
    }

    /// @notice Pays in for the PaxPay request `id`. Whoever copies the call makes a deposit of their own.
    function deposit(bytes32 id, uint256 amount, bytes32 nonce) external nonReentrant whenRunning {
        require(amount > 0 && amount <= LARGEST, BadAmount());
        require(deposits[msg.sender][nonce].state == State.None, WrongDepositState());
        deposits[msg.sender][nonce] = Deposit({id: id, amount: amount, state: State.Received});
        netDeposits += amount;
        emit Deposited(msg.sender, nonce, id, amount);

        uint256 before = TOKEN.balanceOf(address(this));
        TOKEN.safeTransferFrom(msg.sender, address(this), amount);
        require(TOKEN.balanceOf(address(this)) == before + amount, WrongAmountArrived());
    }

    /// @notice Allows the refund of a deposit that can never be minted. Cancelling any other can freeze it.
    function cancel(bytes32 nonce) external nonReentrant {
        Deposit storage made = deposits[msg.sender][nonce];
        require(made.state == State.Received, WrongDepositState());
        made.state = State.Cancelled;
        emit Cancelled(msg.sender, nonce);
    }

    /// @notice Pays a cancelled deposit back, on a quorum's word that it will never be minted.
    function refund(address depositor, bytes32 nonce, bytes calldata signatures) external nonReentrant whenRunning {
        Deposit storage made = deposits[depositor][nonce];
        require(made.state == State.Cancelled, WrongDepositState());
        _verify(keccak256(abi.encode(REFUND, depositor, nonce, era)), signatures, _quorum());
        made.state = State.Refunded;
        netDeposits -= made.amount;
        emit Refunded(depositor, nonce, made.amount);
        TOKEN.safeTransfer(depositor, made.amount);
    }

    /// @notice Pays `amount` less `fee` to `to`, and `fee` to the caller, on a quorum's word. If today's cap
    /// has no room, this only books the withdrawal for a later day, on which the call must be made again.
    function withdraw(bytes32 id, address to, uint256 amount, uint256 fee, bytes calldata signatures)
        external
        nonReentrant
        whenRunning
    {
        require(!isPaid[id], AlreadyPaid());
        require(amount <= LARGEST && fee <= amount, BadAmount());
        _verify(keccak256(abi.encode(WITHDRAWAL, id, to, amount, fee, era)), signatures, _quorum());
        uint256 today = block.timestamp / 1 days;
        require(dayOf[id][amount] <= today, NotDueYet(dayOf[id][amount]));
        if (dayOf[id][amount] < today && _book(id, amount, today) > today) return;
        isPaid[id] = true;
        emit Withdrawn(id, to, amount, fee);

        // Some tokens refuse a transfer of nothing.
        if (amount > fee) TOKEN.safeTransfer(to, amount - fee);
        if (fee > 0) TOKEN.safeTransfer(msg.sender, fee);
    }

    /// @notice Begins the next era, on the word of a quorum of the present one.
    function handOver(address[] calldata members, bytes calldata signatures) external {
        _verify(keccak256(abi.encode(HANDOVER, era + 1, keccak256(abi.encodePacked(members)))), signatures, _quorum());
        _appoint(members);
    }

    /// @notice Stops deposits, withdrawals and refunds, on the word of more members than may be faulty.
    function pause(bytes calldata signatures) external {
        _order(true, signatures, committeeSize - _quorum() + 1);
    }

    /// @notice Ends a pause, on a quorum's word.
    function resume(bytes calldata signatures) external {
        _order(false, signatures, _quorum());
    }

    /// @dev Days are given out in the order of the calls. Otherwise whoever calls first each midnight could keep all
    /// others from ever being paid. A booking holds for its day alone, so that no day pays more than the cap.
    function _book(bytes32 id, uint256 amount, uint256 today) private returns (uint256 day) {
        day = lastBookedDay;
        if (day < today || bookedOnLastDay + amount > DAILY_CAP) {
            day = day < today ? today : day + 1;
            lastBookedDay = day;
            bookedOnLastDay = 0;
        }
        bookedOnLastDay += amount;
        dayOf[id][amount] = day;
        if (day > today) emit Delayed(id, day);
    }

    function _order(bool toPause, bytes calldata signatures, uint256 threshold) private {
        require(paused != toPause, NothingToChange());
        _verify(keccak256(abi.encode(ORDER, toPause, sequence, era)), signatures, threshold);
        emit Ordered(toPause, sequence);
        paused = toPause;
        sequence += 1;
    }

    function _appoint(address[] memory members) private {
        require(members.length > 0 && members.length <= MAX_MEMBERS, BadCommittee());
        era += 1;
        committeeSize = uint32(members.length);
        for (uint256 i = 0; i < members.length; i++) {
            require(members[i] != address(0) && eraOf[members[i]] == 0, BadCommittee());
            eraOf[members[i]] = era;
        }
        emit HandedOver(era, members);
    }

    /// @dev Members sign before a request is final, so fewer than N - f signatures could be for a rival that lost.
    function _quorum() private view returns (uint256) {
        return committeeSize - (committeeSize - 1) / 3;
    }

    /// @dev `signatures` holds 65 bytes for each signer, in rising order of address, so that none counts twice.
    function _verify(bytes32 subject, bytes calldata signatures, uint256 threshold) private view {
        require(signatures.length >= threshold * SIGNATURE_BYTES, TooFewSignatures());
        bytes32 domain = keccak256(
            abi.encode(DOMAIN, keccak256("PaxPay pool"), keccak256("1"), block.chainid, address(this), NETWORK)
        );
        bytes32 digest = MessageHashUtils.toTypedDataHash(domain, subject);
        address previous = address(0);
        for (uint256 start = 0; start < signatures.length; start += SIGNATURE_BYTES) {
            address signer = ECDSA.recover(digest, signatures[start:start + SIGNATURE_BYTES]);
            require(signer > previous && eraOf[signer] == era, BadSigner());
            previous = signer;
        }
    }
}
