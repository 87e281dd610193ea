# Runs an import leg: ruby loader.rb COPY CODE. The lambda hides its variables from the leg's code.

lambda do |copy, code = ""|
  loaded = ENV.fetch("LEGATE_LOADED")
  main = self
  known = Object.constants

  # $0 still leads to the copy, but "__FILE__ == $0" does not hold.
  $0 = File.join(File.dirname(copy), ".", File.basename(copy))
  load copy
  File.write(loaded, "1")

  own = (Object.constants - known).select { |name| Object.const_source_location(name)&.first&.b == copy.b && !Object.autoload?(name) }
  modules = own.map { |name| Object.const_get(name) }.grep(Module)

  # A Ruby file is no module, so subject stands for its top level and for the modules that it defines.
  subject = Module.new
  subject.define_singleton_method(:const_missing) do |name|
    (modules.find { |owner| owner.const_defined?(name, false) && !own.include?(name) } || Object).const_get(name)
  end
  subject.define_singleton_method(:method_missing) do |name, *arguments, &block|
    owner = modules.find { |candidate| candidate.respond_to?(name) } || main
    constant = name.match?(/\A[A-Z]/) && arguments.empty? && !owner.respond_to?(name, true)
    constant ? const_missing(name) : owner.__send__(name, *arguments, &block)
  end
  subject.singleton_class.send(:ruby2_keywords, :method_missing)

  scope = TOPLEVEL_BINDING.dup
  scope.local_variable_set(:subject, subject)
  scope.eval(code.dup.force_encoding("UTF-8"), "import", 1)
end.call(*ARGV.shift(2))
