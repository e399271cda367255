// Translates with a gnmt-tf model.tflite alone. Needs com.google.ai.edge.litert:litert.
package gnmt

import android.content.res.AssetManager
import java.io.ByteArrayOutputStream
import java.io.Closeable
import java.io.File
import java.io.FileInputStream
import java.nio.ByteBuffer
import java.nio.channels.FileChannel
import org.json.JSONObject
import org.tensorflow.lite.Interpreter

/**
 * A translation, with the search's score summed over its sentences.
 * [confidence] is from 0 to 1, or null if the model is too old to give one.
 */
data class Translation(
    val text: String,
    val score: Float,
    val status: Status,
    val confidence: Float? = null,
) {
    /** In the order of the model's codes. With [TOO_LONG] and [INVALID_UTF8], the text is empty. */
    enum class Status { OK, TOO_LONG, CUT_SHORT, INVALID_UTF8 }
}

/**
 * One model on one core. Threads may share it: their calls take turns.
 * Opening and translating block, so keep them off the main thread.
 */
class Translator private constructor(private val interpreter: Interpreter) : Closeable {
    constructor(model: File) : this(Interpreter(model, options()))

    /** [model] is a mapped file, or a direct buffer in native byte order. */
    constructor(model: ByteBuffer) : this(Interpreter(model, options()))

    /** Translates text of any length. */
    @Synchronized
    fun translate(text: String): Translation {
        val source = text.toByteArray(Charsets.UTF_8)
        // Arrays, unlike ByteBuffers, have no position or byte order to get wrong.
        // LiteRT resizes an input to fit its array, so the window is always passed whole.
        val size = interpreter.getInputTensorFromSignature("text", TRANSLATE).numBytes()
        val window = ByteArray(size)
        val piece = outputBytes("translation", TRANSLATE)
        val (length, consumed, code) = List(3) { IntArray(1) }
        val (score, trust) = List(2) { FloatArray(1) }
        val outputs = mutableMapOf<String, Any>(
            "translation" to piece,
            "length" to length,
            "consumed" to consumed,
            "score" to score,
            "status" to code,
        )
        val confident = "confidence" in interpreter.getSignatureOutputs(TRANSLATE)
        if (confident) outputs["confidence"] = trust
        var confidence = if (source.isEmpty()) 1f else 0f

        val written = ByteArrayOutputStream()
        var start = 0
        var total = 0f
        var status = Translation.Status.OK
        while (start < source.size) {
            val count = minOf(size, source.size - start)
            source.copyInto(window, 0, start, start + count)
            val inputs = mapOf<String, Any>("text" to window, "length" to intArrayOf(count))
            interpreter.runSignature(inputs, outputs, TRANSLATE)
            when (val step = Translation.Status.values()[code[0]]) {
                Translation.Status.OK -> Unit
                Translation.Status.CUT_SHORT -> status = step
                else -> return Translation("", 0f, step, 0f.takeIf { confident })
            }
            check(consumed[0] > 0) { "The model consumed no text" }
            start += consumed[0]
            written.write(piece, 0, length[0])
            total += score[0]
            confidence += trust[0] * consumed[0] / source.size
        }
        return Translation(written.toString("UTF-8"), total, status, confidence.takeIf { confident })
    }

    /** The model's languages, limits and settings, or null if the file has none. */
    @Synchronized
    fun metadata(): JSONObject? {
        if (METADATA !in interpreter.signatureKeys) return null
        val json = outputBytes("json", METADATA)
        val inputs = mapOf<String, Any>("unused" to IntArray(1))
        interpreter.runSignature(inputs, mapOf<String, Any>("json" to json), METADATA)
        return JSONObject(String(json, Charsets.UTF_8))
    }

    /** Frees the model, after any call in progress. Later calls throw [IllegalStateException]. */
    @Synchronized
    override fun close() = interpreter.close()

    private fun outputBytes(name: String, signature: String) =
        ByteArray(interpreter.getOutputTensorFromSignature(name, signature).numBytes())

    companion object {
        private const val TRANSLATE = "translate"
        private const val METADATA = "translation_metadata"

        /** Maps a model in the app's assets, where it must be stored uncompressed. */
        @JvmStatic
        fun fromAsset(assets: AssetManager, name: String): Translator =
            assets.openFd(name).use { asset ->
                FileInputStream(asset.fileDescriptor).channel.use { file ->
                    val mode = FileChannel.MapMode.READ_ONLY
                    Translator(file.map(mode, asset.startOffset, asset.declaredLength))
                }
            }

        private fun options() = Interpreter.Options().apply { setNumThreads(1) }
    }
}
