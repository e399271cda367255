// Translates with a gnmt-tf model.tflite alone. Needs the LiteRT package's TensorFlowLite product.

import Foundation
import TensorFlowLite

/// One model on one core. Threads may share it: their calls take turns.
/// Opening and translating block, so keep them off the main thread.
public final class Translator: @unchecked Sendable {
  /// A translation, with the search's score summed over its sentences.
  public struct Translation: Equatable, Sendable {
    public let text: String
    public let score: Float
    public let status: Status
    /// From 0 to 1, or nil if the model is too old to give one.
    public let confidence: Float?
  }

  /// How a translation ended. With `tooLong` and `invalidUTF8`, its text is empty.
  public enum Status: Int32, Sendable {
    case ok, tooLong, cutShort, invalidUTF8
  }

  public enum Failure: Error {
    case closed, unexpectedOutput
  }

  private let lock = NSLock()
  private var model: (interpreter: Interpreter, runner: SignatureRunner)?

  public init(modelPath: String) throws {
    var options = Interpreter.Options()
    options.threadCount = 1
    options.isXNNPackEnabled = true
    let interpreter = try Interpreter(modelPath: modelPath, options: options)
    model = (interpreter, try interpreter.signatureRunner(with: "translate"))
  }

  /// Translates text of any length.
  public func translate(_ text: String) throws -> Translation {
    lock.lock()
    defer { lock.unlock() }
    guard let runner = model?.runner else { throw Failure.closed }
    let size = try runner.input(named: "text").shape.dimensions[0]

    var rest = Data(text.utf8)
    var written = Data()
    var score: Float = 0
    var status = Status.ok
    let confident = runner.outputs.contains("confidence")
    var confidence: Float = rest.isEmpty ? 1 : 0
    let total = Float(rest.count)
    while !rest.isEmpty {
      let window = rest.prefix(size)
      try runner.invoke(with: [
        "text": window + Data(count: size - window.count),
        "length": withUnsafeBytes(of: Int32(window.count)) { Data($0) },
      ])
      guard let step = Status(rawValue: try runner.scalar("status")) else {
        throw Failure.unexpectedOutput
      }
      switch step {
      case .ok: break
      case .cutShort: status = step
      case .tooLong, .invalidUTF8:
        return Translation(text: "", score: 0, status: step, confidence: confident ? 0 : nil)
      }
      let consumed: Int32 = try runner.scalar("consumed")
      let length: Int32 = try runner.scalar("length")
      guard consumed > 0 else { throw Failure.unexpectedOutput }
      rest = rest.dropFirst(Int(consumed))
      written += try runner.output(named: "translation").data.prefix(Int(length))
      score += try runner.scalar("score")
      if confident {
        let trust: Float = try runner.scalar("confidence")
        confidence += trust * Float(consumed) / total
      }
    }
    return Translation(
      text: String(decoding: written, as: UTF8.self), score: score, status: status,
      confidence: confident ? confidence : nil)
  }

  /// The model's languages, limits and settings, or nil if the file has none.
  public func metadata() throws -> [String: Any]? {
    lock.lock()
    defer { lock.unlock() }
    guard let interpreter = model?.interpreter else { throw Failure.closed }
    guard interpreter.signatureKeys.contains("translation_metadata") else { return nil }
    let runner = try interpreter.signatureRunner(with: "translation_metadata")
    try runner.invoke(with: ["unused": Data(count: MemoryLayout<Int32>.size)])
    let json = try runner.output(named: "json").data
    return try JSONSerialization.jsonObject(with: json) as? [String: Any]
  }

  /// Frees the model, after any call in progress. Later calls throw `Failure.closed`.
  /// Releasing the translator frees it too.
  public func close() {
    lock.lock()
    defer { lock.unlock() }
    model = nil
  }
}

extension SignatureRunner {
  /// The value of an output that has one element.
  fileprivate func scalar<Value: Numeric>(_ name: String) throws -> Value {
    try output(named: name).data.withUnsafeBytes { $0.loadUnaligned(as: Value.self) }
  }
}
