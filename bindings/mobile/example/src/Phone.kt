// A phone's wallet, as a program for the JVM. Each run is one start of the app:
//
//   HOME create NETWORK-FILE | register ATTESTATION | pay REQUEST | sync

import paxpay.PaxPayException
import paxpay.Progress
import paxpay.ProgressListener
import paxpay.Settings
import paxpay.Unlock
import paxpay.Wallet
import paxpay.createWallet
import paxpay.openWallet
import java.io.File
import java.security.SecureRandom
import kotlin.system.exitProcess

/** A file stands in for the keystore here. An app keeps these bytes encrypted under a key of the device's. */
fun keyFromKeystore(home: File): Unlock {
    val file = home.resolve("keystore")
    if (!file.exists()) {
        home.mkdirs()
        file.writeBytes(ByteArray(32).also(SecureRandom()::nextBytes))
    }
    val bytes = file.readBytes()
    return Unlock.key(bytes).also { bytes.fill(0) }
}

object ProgressLine : ProgressListener {
    override fun onProgress(progress: Progress) {
        if (progress.fraction == 0.0) System.err.println("${progress.stage}: ${progress.circuit}")
    }
}

/** Every start does this first, since the app may have been killed in the middle of a payment. */
suspend fun catchUp(wallet: Wallet) {
    for (payment in wallet.sync().resumed.flatMap { it.payments }) {
        println("Finished a payment of ${payment.amount}: ${payment.status}")
    }
    println("Balance: ${wallet.balance().available}")
}

suspend fun pay(
    wallet: Wallet,
    scanned: String,
) {
    // The proof is made while the user reads. Leaving the block without paying stops it.
    wallet.plan(scanned).use { plan ->
        val shown = plan.summary()
        println("Pay ${shown.amount} ${wallet.asset()} for \"${shown.memo.filterNot(Char::isISOControl)}\" to ${shown.to}?")
        if (readlnOrNull() == "yes") println(plan.pay().status)
    }
}

suspend fun run(
    home: File,
    command: String,
    argument: String,
) {
    val settings = Settings(home.resolve("wallet").path, home.resolve("cache").path, progress = ProgressLine)
    val unlock = keyFromKeystore(home)
    if (command == "create") {
        createWallet(settings, File(argument).readText(), unlock).use { println(it.address()) }
        return
    }
    openWallet(settings, unlock).use { wallet ->
        catchUp(wallet)
        when (command) {
            "register" -> println(wallet.register(argument).status)
            "pay" -> pay(wallet, argument)
        }
    }
}

suspend fun main(arguments: Array<String>) {
    try {
        run(File(arguments[0]), arguments[1], arguments.getOrElse(2) { "" })
    } catch (tooLittle: PaxPayException.InsufficientFunds) {
        System.err.println("Top up first: ${tooLittle.message}")
        exitProcess(1)
    }
}
