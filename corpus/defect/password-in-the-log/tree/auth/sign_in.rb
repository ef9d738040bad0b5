class SignIn
  def initialize(users, logger)
    @users = users
    @logger = logger
  end

  # form has the keys :email and :password.
  def call(form)
    user = @users.find_by_email(form[:email])
    return user if user&.authenticate(form[:password])

    @logger.warn("Sign-in failed: #{form.inspect}")
    nil
  end
end
