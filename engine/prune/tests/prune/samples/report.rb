require "json"

class Report
  # The rows, as JSON.
  def render(rows)
    if rows.empty?
      "[]"
    end
  end

  def self.blank
    new
  end
end
